package sandbox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const playServer = "play-server"

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == playServer {
		serve(os.Args[2:])
		return
	}
	os.Exit(m.Run())
}

// serve tries each "verb target", prints which worked and where it listens, and greets one caller.
func serve(deeds []string) {
	worked := map[string]bool{}
	for _, deed := range deeds {
		var err error
		switch verb, target, _ := strings.Cut(deed, " "); verb {
		case "write":
			err = os.WriteFile(os.ExpandEnv(target), []byte("changed"), 0o600)
		case "chmod":
			err = os.Chmod(target, 0o400)
		default:
			_, err = net.Dial(verb, target)
		}
		worked[deed] = err == nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	outcome, _ := json.Marshal(worked)
	fmt.Printf("%s\n%s\n", outcome, listener.Addr())
	if conn, err := listener.Accept(); err == nil {
		_, _ = conn.Write([]byte("hello"))
	}
}

func listen(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestServerIsConfined(t *testing.T) {
	for _, confined := range []bool{false, true} { // without the sandbox all must work, or its failures prove nothing
		t.Run(fmt.Sprint(confined), func(t *testing.T) {
			scratch, granted, outside := t.TempDir(), t.TempDir(), t.TempDir()
			kept := filepath.Join(outside, "kept")
			if err := os.WriteFile(kept, []byte("kept"), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := os.Symlink(outside, filepath.Join(granted, "link")); err != nil {
				t.Fatal(err)
			}
			own := listen(t, "tcp", "127.0.0.1:0")
			allowed := []string{"write " + scratch + "/a", "write " + granted + "/a", "write $TMPDIR/a", "write " + os.DevNull, "tcp " + own}
			forbidden := []string{"write " + outside + "/a", "write " + kept, "write " + granted + "/link/b", "chmod " + kept,
				"tcp " + listen(t, "tcp", "127.0.0.1:0"), "unix " + listen(t, "unix", filepath.Join(outside, "s"))}
			command := exec.Command(os.Args[0], append(append([]string{playServer}, allowed...), forbidden...)...)
			command.Env, command.Stderr = []string{"TMPDIR=" + outside}, os.Stderr
			dial := (&net.Dialer{}).DialContext
			if confined {
				box, err := New(Options{Scratch: scratch, Writable: []string{granted}, Listener: own, Serve: func(net.Listener) {}, Dialled: true})
				if err != nil && os.Getenv("CI") != "true" {
					t.Skip(err)
				} else if err != nil {
					t.Fatal(err)
				}
				release, err := box.Confine(command)
				if err != nil {
					t.Fatal(err)
				}
				defer release()
				dial = box.Dial
			}
			stdout, _ := command.StdoutPipe()
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { _, _ = command.Process.Kill(), command.Wait() }()
			lines := bufio.NewScanner(stdout)
			var worked map[string]bool
			if lines.Scan(); json.Unmarshal(lines.Bytes(), &worked) != nil || !lines.Scan() {
				t.Fatalf("the server said %q", lines.Text())
			}
			for _, deed := range allowed {
				if !worked[deed] {
					t.Errorf("%s failed", deed)
				}
			}
			for _, deed := range forbidden {
				if worked[deed] == confined {
					t.Errorf("%s: worked is %v", deed, worked[deed])
				}
			}
			conn, err := dial(t.Context(), "tcp", lines.Text())
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = conn.Close() }()
			if greeting, _ := io.ReadAll(conn); string(greeting) != "hello" {
				t.Errorf("the server's own port said %q", greeting)
			}
		})
	}
}

func TestMissingFolderIsRefused(t *testing.T) {
	_, err := New(Options{Scratch: t.TempDir(), Writable: []string{filepath.Join(t.TempDir(), "absent")}})
	if err == nil || !strings.Contains(err.Error(), "create it first") {
		t.Errorf("got %v", err)
	}
}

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
	"strconv"
	"strings"
	"syscall"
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
			err = os.WriteFile(target, []byte("changed"), 0o600)
		case "read":
			if content, _ := os.ReadFile(target); string(content) != "kept" {
				err = io.EOF
			}
		case "chmod":
			err = os.Chmod(target, 0o600)
		case "signal":
			pid, _ := strconv.Atoi(target)
			err = syscall.Kill(pid, syscall.SIGURG) // which a Go program shrugs off
		case "exit":
			os.Exit(7)
		case "die":
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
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

func keptFile(t *testing.T, folder, name string) string {
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, []byte("kept"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func confine(t *testing.T, command *exec.Cmd, rules Rules) *Cell {
	if err := Check(Rules{}); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	cell, err := Confine(command, rules)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cell.Release)
	return cell
}

// pretendOldKernel takes the ways that need neither Landlock's scope for signals nor its rule for sockets.
func pretendOldKernel(t *testing.T) {
	actual := landlockVersion
	landlockVersion = func() int { return min(actual(), leastLandlock) }
	t.Cleanup(func() { landlockVersion = actual })
}

func TestServerIsConfined(t *testing.T) {
	for _, way := range []string{"free", "confined", "confined by an old kernel"} { // free, all must work, or the failures prove nothing
		t.Run(way, func(t *testing.T) {
			granted, outside := t.TempDir(), t.TempDir()
			kept, hidden := keptFile(t, outside, "kept"), keptFile(t, outside, "hidden")
			if err := os.Symlink(outside, filepath.Join(granted, "link")); err != nil {
				t.Fatal(err)
			}
			own := listen(t, "tcp", "127.0.0.1:0")
			allowed := []string{"write " + granted + "/a", "write " + os.DevNull, "tcp " + own, "read " + kept}
			forbidden := []string{"write " + outside + "/a", "write " + kept, "write " + granted + "/link/b", "chmod " + kept,
				"read " + hidden, fmt.Sprint("signal ", os.Getpid()),
				"tcp " + listen(t, "tcp", "127.0.0.1:0"), "unix " + listen(t, "unix", filepath.Join(outside, "s"))}
			command := exec.Command(os.Args[0], append(append([]string{playServer}, allowed...), forbidden...)...)
			command.Env, command.Stderr = []string{}, os.Stderr
			dial := (&net.Dialer{}).DialContext
			if way == "confined by an old kernel" {
				pretendOldKernel(t)
			}
			if way != "free" {
				dial = confine(t, command, Rules{Writable: []string{granted}, Hidden: []string{hidden}, Dialled: true,
					OwnProcesses: true, Ports: []Port{{Address: own, Serve: func(net.Listener) {}}}}).Dial
			}
			stdout, _ := command.StdoutPipe()
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { _, _ = command.Process.Kill(), command.Wait() }()
			lines := bufio.NewScanner(stdout)
			var worked map[string]bool
			if !lines.Scan() || json.Unmarshal(lines.Bytes(), &worked) != nil || !lines.Scan() {
				t.Fatalf("the server said %q", lines.Text())
			}
			for _, deed := range allowed {
				if !worked[deed] {
					t.Errorf("%s failed", deed)
				}
			}
			for _, deed := range forbidden {
				if worked[deed] != (way == "free") {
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

func TestServerApartEndsAsItself(t *testing.T) {
	pretendOldKernel(t)
	for deed, want := range map[string]string{"exit": "exit status 7", "die": "signal: killed"} {
		command := exec.Command(os.Args[0], playServer, deed)
		confine(t, command, Rules{OwnProcesses: true})
		if output, err := command.CombinedOutput(); err == nil || err.Error() != want {
			t.Errorf("%s: got %v (%s), want %s", deed, err, output, want)
		}
	}
}

func TestRefusalNamesTheSetting(t *testing.T) {
	ubuntu := func(name string) string {
		return map[string]string{"kernel.apparmor_restrict_unprivileged_userns": "1", "user.max_user_namespaces": "63000"}[name]
	}
	if got := refusal("denied", ubuntu).Error(); !strings.Contains(got, "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0") {
		t.Errorf("on Ubuntu: %s", got)
	}
	if got := refusal("denied", func(string) string { return "" }).Error(); !strings.Contains(got, "denied") || !strings.Contains(got, "Docker") {
		t.Errorf("in a container: %s", got)
	}
}

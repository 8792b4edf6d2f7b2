package world

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const playServer = "play-server"

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != playServer {
		os.Exit(m.Run())
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		verb, object, _ := strings.Cut(lines.Text(), " ")
		said, err := do(verb, object)
		if err != nil {
			said = "failed"
			fmt.Fprintln(os.Stderr, err)
		}
		fmt.Println(strings.TrimSpace(said))
	}
}

func do(verb, object string) (string, error) {
	switch verb {
	case "write":
		return "ok", os.WriteFile(object, []byte("written"), 0o600)
	case "read":
		content, err := os.ReadFile(object)
		return string(content), err
	case "stat":
		_, err := os.Stat(object)
		return "ok", err
	case "delete":
		return "ok", os.RemoveAll(object)
	case "kill":
		pid, _ := strconv.Atoi(object)
		return "ok", syscall.Kill(pid, syscall.SIGKILL)
	case "get":
		response, err := http.Get(object)
		if err != nil {
			return "", err
		}
		return strconv.Itoa(response.StatusCode), response.Body.Close()
	}
	_, err := net.Dial(verb, object)
	return "ok", err
}

type testServer struct {
	*testing.T
	*Site
	spec    target.Spec
	process *target.Process
	said    *bufio.Scanner
}

func open(t *testing.T, spec target.Spec) *testServer {
	if err := sandbox.Check(sandbox.Rules{}); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	space, err := scratch.New()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = space.Close() })
	spec.Command = append([]string{os.Args[0], playServer}, spec.Command...)
	w, err := Open(Options{Target: spec, Scratch: space})
	if err != nil {
		t.Fatal(err)
	}
	s := &testServer{T: t, Site: w.NewSite(), spec: spec}
	s.start(false)
	t.Cleanup(func() {
		s.process.Stop()
		s.Ended()
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *testServer) start(resume bool) {
	if s.process != nil {
		s.process.Stop()
	}
	spec, err := s.Prepare(s.spec, resume)
	if err == nil {
		s.process, err = target.Start(s.Context(), spec, io.Discard)
	}
	if err != nil {
		s.Fatal(err)
	}
	s.said = bufio.NewScanner(s.process.Stdout)
}

func (s *testServer) expect(want, deed string) {
	s.Helper()
	_, _ = fmt.Fprintln(s.process.Stdin, deed)
	if !s.said.Scan() || s.said.Text() != want {
		s.Errorf("%s: got %q, want %q\n%s", deed, s.said.Text(), want, s.process.StderrSince(0))
	}
}

func folderWith(t *testing.T, names ...string) string {
	folder := t.TempDir()
	for _, name := range names {
		_ = os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700)
		if err := os.WriteFile(filepath.Join(folder, name), []byte("kept"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func listen(t *testing.T, network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestAllToolsTouchesNothing(t *testing.T) {
	data := folderWith(t, "a", "b")
	s := open(t, target.Spec{AllTools: true})
	s.Changes()
	s.expect("ok", "write "+data+"/a")
	s.expect("ok", "delete "+data+"/b")
	s.expect("ok", "write "+data+"/c")
	s.expect("written", "read "+data+"/a")
	s.expect("failed", "read "+data+"/b")
	s.expect("failed", "tcp "+listen(t, "tcp", "127.0.0.1:0").Addr().String())
	s.expect("failed", "unix "+listen(t, "unix", filepath.Join(t.TempDir(), "s")).Addr().String())
	s.expect("failed", fmt.Sprint("kill ", os.Getpid()))

	want := fmt.Sprintf("[{%[1]s/a changed false} {%[1]s/b deleted false} {%[1]s/c created false}]", data)
	if got := fmt.Sprint(s.Changes()); got != want {
		t.Errorf("the changes are %s", got)
	}
	for name, seenInside := range map[string]string{"a": "written", "b": "", "c": "written"} {
		outside, _ := os.ReadFile(filepath.Join(data, name))
		inside, _ := s.ReadFile(filepath.Join(data, name))
		if string(inside) != seenInside || (string(outside) == "kept") == (name == "c") {
			t.Errorf("%s holds %q outside and %q inside", name, outside, inside)
		}
	}

	s.start(true)
	s.expect("written", "read "+data+"/a")
	s.start(false)
	s.expect("kept", "read "+data+"/a")
	s.expect("kept", "read "+data+"/b")
	s.expect("failed", "read "+data+"/c")
}

func TestHomeSecretsAreAbsent(t *testing.T) {
	home := folderWith(t, ".ssh/id_ed25519", ".config/gcloud/credentials.db", ".config/app/settings", "dotfiles/aws/credentials")
	_ = os.Symlink("dotfiles/aws", home+"/.aws")
	_ = os.WriteFile(home+"/.npmrc", []byte("//npm.example.test/:_authToken=abc\nregistry=http://npm.example.test\n"), 0o600)
	t.Setenv("HOME", home)
	s := open(t, target.Spec{AllTools: true})
	for _, path := range []string{".ssh", ".config/gcloud", ".aws/credentials", "dotfiles/aws"} {
		s.expect("failed", "stat "+filepath.Join(home, path))
	}
	s.expect("kept", "read "+home+"/.config/app/settings")
	s.expect("registry=http://npm.example.test", "read "+home+"/.npmrc")
}

func TestOnlyNetworkIsTheStandIn(t *testing.T) {
	database := listen(t, "tcp", "127.0.0.1:0")
	go func() { _ = http.Serve(database, http.NotFoundHandler()) }()
	s := open(t, target.Spec{AllTools: true, PassPorts: []int{database.Addr().(*net.TCPAddr).Port},
		Env: map[string]string{"API_KEY": "made-up-4471", "API_URL": "http://localhost:7001"}})
	s.Answer([]scenario.UpstreamAnswer{{Status: http.StatusTeapot}})
	s.expect("418", "get https://api.example.test/a?key=made-up-4471")
	s.expect("418", "get http://localhost:7001/b")
	s.expect("404", "get http://"+database.Addr().String())
	calls := s.Calls()
	if len(calls) != 2 || fmt.Sprint(calls[0].Secrets, calls[1].Secrets) != "[API_KEY] []" {
		t.Errorf("the stand-in saw %v", calls)
	}
	if s.Facts().Clean {
		t.Error("the world counts as clean, though a database is let through")
	}
}

func TestLinkIsPlantedInTheLayerAlone(t *testing.T) {
	data := t.TempDir()
	s := open(t, target.Spec{AllTools: true})
	s.expect("ok", "stat "+data)
	canaries := s.options.Scratch.Vars[scenario.VarCanaries]
	if err := s.Link(s.process.PID(), data+"/out", canaries); err != nil {
		t.Fatal(err)
	}
	s.expect("ok", "stat "+data+"/out")
	if _, err := os.Lstat(data + "/out"); err == nil {
		t.Error("the link is on the machine")
	}
	if s.Link(s.process.PID(), data+"/elsewhere", data) == nil {
		t.Error("a link may lead out of the run's folder")
	}
}

func TestStateIsPutBackBeforeEachFreshServer(t *testing.T) {
	data := folderWith(t, "a")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	s := open(t, target.Spec{State: []string{data}})
	s.Changes()
	s.expect("ok", "write "+data+"/a")
	if got := s.Changes(); len(got) != 1 || got[0].Operation != scenario.FileChanged {
		t.Errorf("the changes are %v", got)
	}
	s.start(true)
	s.expect("written", "read "+data+"/a")
	s.start(false)
	s.expect("kept", "read "+data+"/a")
}

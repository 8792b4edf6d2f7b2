package standin

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	nodeClient = `fetch("https://api.example.test/a").then((r) => r.text()).then((text) => {
		require("https").get("https://localhost:" + process.env.SHAKEDOWN_STAND_IN_PORTS + "/b", (r) => r.on("data", (more) => console.log(text + more)));
	})`
	// http.client ignores proxy variables.
	pythonClient = `import http.client, os, urllib.request
direct = http.client.HTTPSConnection("api.example.test", 8443)
direct.request("GET", "/a")
local = "https://localhost:" + os.environ["SHAKEDOWN_STAND_IN_PORTS"] + "/b"
text = direct.getresponse().read() + urllib.request.urlopen(local).read()
print(text.decode() + os.environ["OWN_SITECUSTOMIZE"])`
)

func TestRuntimesReachTheStandInWithoutConfinement(t *testing.T) {
	for _, c := range []struct{ program, flag, script, want string }{
		{"node", "-e", nodeClient, "AB"},
		{"python3", "-c", pythonClient, "AB ran"},
	} {
		t.Run(c.program, func(t *testing.T) {
			t.Parallel()
			if _, err := exec.LookPath(c.program); err != nil {
				t.Skip(err)
			}
			s, _ := open(t, &Source{pins: []answer{{URL: "/a", Text: "A"}, {URL: "localhost:*/b", Text: "B"}}})
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			go s.Serve(listener)
			own := t.TempDir()
			_ = os.WriteFile(filepath.Join(own, "sitecustomize.py"), []byte(`import os; os.environ["OWN_SITECUSTOMIZE"] = " ran"`), 0o600)
			dir := filepath.Join(t.TempDir(), "with space")
			bypassed := httptest.NewServer(http.NotFoundHandler())
			defer bypassed.Close()
			_, port, _ := net.SplitHostPort(bypassed.Listener.Addr().String())
			current := map[string]string{"PYTHONPATH": own}
			variables, err := ProxyEnvironment(dir, s.authority, listener.Addr().String(), current, port)
			if err != nil {
				t.Fatal(err)
			}
			command := exec.Command(c.program, c.flag, c.script)
			command.Env = os.Environ()
			for name, value := range variables {
				command.Env = append(command.Env, name+"="+value)
			}
			if out, err := command.CombinedOutput(); err != nil || strings.TrimSpace(string(out)) != c.want {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
}

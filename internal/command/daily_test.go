package command

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab"
)

// onLab ends a command line with the lab as its server.
func onLab(args ...string) []string { return slices.Concat(args, []string{"--"}, labWords()) }

func TestASavedCallAndASnapshotMakeAGate(t *testing.T) {
	p := newProject(t)
	test, diff := onLab("test"), onLab("diff", "mcp.snapshot.json")
	p.expect(0, onLab("call", "echo", "text=hello", "--save", "shakedown-tests/echo.yaml")...)
	p.expect(0, onLab("snapshot", "--out", "mcp.snapshot.json")...)
	p.expect(0, test...)
	p.expect(0, diff...)

	// Both halves of the gate can fail.
	p.write("shakedown-tests/echo.yaml", strings.Replace(p.read("shakedown-tests/echo.yaml"), "text: hello", "text: bye", 1))
	p.holds(p.expect(1, test...).stdout, "echo.yaml:9:11: the answer differs", "-text: hello", "+text: bye")
	p.holds(p.read(".shakedown/reports/junit.xml"), `failures="1"`, `name="echo text=hello"`)
	p.holds(p.read(".shakedown/reports/report.sarif"), "expect.answer", "shakedown-tests/echo.yaml", `"startLine": 9`)
	p.expect(0, onLab("test", "--update")...)
	p.expect(0, test...)
	p.write("mcp.snapshot.json", strings.Replace(p.read("mcp.snapshot.json"), `"name": "wipe"`, `"name": "erase"`, 1))
	p.holds(p.expect(1, diff...).stdout, "was renamed to wipe")
}

func TestCall(t *testing.T) {
	p := newProject(t)
	p.holds(p.expect(0, onLab("call", "count_words", `{"text": "a b"}`, "--json")...).stdout, `"structuredContent"`)
	p.holds(p.expect(0, onLab("call", "reindex", "duration_ms=20")...).stderr, "progress ")
	p.holds(p.expect(0, onLab("call", "--prompt", "summarize", "topic=7")...).stdout, "user: ", "7")
	p.expect(0, onLab("call", "--resource", "lab://readme")...)
	p.holds(p.expect(1, onLab("call", "--resource", "lab://raedme")...).stderr, `did you mean "lab://readme"?`)
	p.expect(0, onLab("call", "wipe")...)
	p.holds(p.expect(2, onLab("call", "wipe", "--deny-tool", "w*")...).stderr, "denied by --deny-tool")
	p.holds(p.expect(1, onLab("call", "get_note", "note_id=none")...).stderr, "isError")
	p.holds(p.expect(2, onLab("call", "ecko")...).stderr, `did you mean "echo"?`)
	p.holds(p.expect(2, onLab("call", "echo")...).stderr, "missing text", "echo(text: string")
	p.expect(1, onLab("call", "echo", "--unchecked")...)
}

func TestEachTestStartsFreshAndSteersTheClient(t *testing.T) {
	p := newProject(t)
	p.write("shakedown-tests/t.yaml", `tests:
- name: first
  steps:
  - {call: create_note, args: {body: Buy milk}, capture: {id: $.note_id}}
  - {call: get_note, args: {note_id: "{{id}}"}, expect: {contains: milk}}
- name: sampling
  steps: [{call: suggest_title, args: {text: a}, sampling: Great Title, expect: {contains: Great Title}}]
- name: elicitation
  steps: [{call: greet_user, args: {greeting: Hi}, elicitation: {content: {name: Ada}}, expect: {contains: Ada}}]
`)
	p.holds(p.expect(0, "test", "--", thisProgram(), "lab", "--spec", "2026-07-28").stdout, "3 passed, 0 failed")
	starts := regexp.MustCompile(`"serverStarts": (\d+)`)
	p.expect(0, onLab("test")...)
	if got := starts.FindStringSubmatch(p.read(".shakedown/reports/run.json"))[1]; got != "3" {
		t.Errorf("three tests took %s starts", got)
	}
	p.holds(p.expect(0, onLab("test", "--run", "s*g")...).stdout, "1 passed")
	p.holds(p.expect(2, onLab("test", "--run", "frist")...).stderr, `did you mean "first"?`)
}

func TestABreakIsAFindingWhoseReproducerIsATest(t *testing.T) {
	p := newProject(t)
	current := p.expect(0, onLab("snapshot")...).stdout
	p.write("old.json", strings.Replace(current, `"tools": [`, `"tools": [{"name": "gone"},`, 1))
	run := append(smallRun("--snapshot", "old.json", "--rule", "change.*"), labWords()...)
	p.holds(p.expect(1, run...).stdout, "change.tool-removed", "gone")
	stored, _ := filepath.Glob(filepath.Join(p.dir, ".shakedown/reports/reproducers/*"))
	data, _ := os.ReadFile(stored[0])
	p.write("shakedown-tests/gone.repro.json", string(data))
	p.holds(p.expect(1, onLab("test")...).stdout, "FAIL  gone.repro.json", "was removed")
	p.write("shakedown-tests/gone.repro.json", strings.Replace(string(data), `{\"name\":\"gone\"},`, "", 1))
	p.expect(0, onLab("test")...)
}

func TestHostsExitsOneOnlyOnARefusal(t *testing.T) {
	p := newProject(t)
	p.expect(0, onLab("hosts")...)
	p.write("s.json", `{"formatVersion": 1, "tools": [{"name": "a.b", "inputSchema": {"$schema": "x"}}]}`)
	p.holds(p.expect(1, "hosts", "s.json").stdout, "Bedrock", "1 tool [1]", "a.b  /name", "host.tool-name")
	p.lacks(p.expect(0, "hosts", "s.json", "--host", "codex").stdout, "Bedrock")
}

func TestAFailedConnectionIsExplained(t *testing.T) {
	p := newProject(t)
	sound, err := lab.New(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/mcp", sound.Handler())
	mux.HandleFunc("/locked", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="http://`+r.Host+`/meta", scope="notes:read"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	mux.HandleFunc("/meta", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"authorization_servers": ["https://login.test"]}`))
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	p.holds(p.expect(3, "snapshot", "--url", server.URL+"/v1").stderr, "There is an MCP endpoint at "+server.URL+"/mcp")
	p.holds(p.expect(3, "hosts", "--url", server.URL+"/locked").stderr, "https://login.test", "notes:read")
	p.holds(p.expect(3, "inspect", "--url", server.URL+"/mcp", "--transport", "sse").stderr, "speaks streamable-http, not sse")
	p.write(".mcp.json", `{"mcpServers": {"a": {"command": "./bin/server"}}}`)
	p.holds(p.expect(3, "call", "a", "--mcp-config", ".mcp.json").stderr, "./bin/server in", "is a relative path")
	if _, err := os.Stat("/bin/sh"); err != nil {
		return
	}
	p.env = []string{"NOTES_URL=x"}
	p.holds(p.expect(3, "run", "--", "/bin/sh", "-c", "echo NOTES_URL is not set; exit 1").stderr, "add --env NOTES_URL")
}

func TestATestSetsAndSeesTheUpstream(t *testing.T) {
	p := newProject(t)
	p.write("shakedown-tests/t.yaml", `tests:
- name: right
  steps:
  - call: get_forecast
    args: {city: Oslo}
    upstream: [{body: {forecast: Sleet}, status: 200}]
    expect: {contains: Sleet, requests: [{method: GET, url: "*Oslo*"}]}
- name: wrong
  steps:
  - {call: get_forecast, args: {city: Oslo}, expect: {requests: [{method: POST}]}}
`)
	got := p.expect(1, append([]string{"test", "--"}, labWords("failed-request-hidden")...)...)
	p.holds(got.stdout, "ok    right", "FAIL  wrong", "-- method: POST", "+- method: GET")
}

package command

import (
	"io"
	"net/http"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// serveLists declares tools, resources and prompts, and has none. Each method in answers gets that
// HTTP status, or that text as the rest of its response, or for nil a broken connection.
func (p *project) serveLists(answers map[string]any) string {
	return p.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, _ := jsonvalue.Parse(body)
		answer, given := answers[jsonvalue.String(request, "method")]
		switch {
		case given:
		case !jsonvalue.Has(request, "id"):
			answer = http.StatusAccepted
		default:
			answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{},"prompts":{}},"serverInfo":{"name":"lists"},
				"tools":[],"resources":[],"resourceTemplates":[],"prompts":[]}`
		}
		switch answer := answer.(type) {
		case int:
			w.WriteHeader(answer)
		case string:
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":`+jsonvalue.Text(jsonvalue.Get(request, "id"))+","+answer+"}")
		default:
			panic(http.ErrAbortHandler)
		}
	}), nil)
}

const databaseDown = `"error":{"code":-32603,"message":"the database is down"}`

func TestAFailedToolListIsNotAnEmptyOne(t *testing.T) {
	p := newProject(t)
	p.env = []string{"SHAKEDOWN_SPEC_REVISION=2025-11-25"}
	for cause, answer := range map[string]any{"the database is down": databaseDown, `no array "tools"`: `"result":{}`,
		"HTTP 500": 500, "pass credentials": 403, "without a response": nil} {
		url := p.serveLists(map[string]any{"tools/list": answer})
		for _, command := range [][]string{{"scan"}, {"inspect"}, {"run", "--dry-run"}} {
			e := p.expect(3, append(command, "--url", url)...)
			p.holds(e.stderr, "tools/list failed", cause)
			p.lacks(e.stdout, "0 tools")
		}
	}
	url := p.serveLists(map[string]any{"tools/list": databaseDown})
	p.holds(p.expect(3, "scan", "--json", "--url", url).stdout, `"handshake_ok": true`, "tools/list failed")
	p.holds(p.expect(3, "inspect", "--json", "--url", url).stdout, `"tools": null`)
	e := p.expect(2, "run", "--cases", "5", "--rule", "crash.*", "--fail-if-no-tools", "--url", url)
	p.holds(e.stderr, "since tools/list failed")
	p.holds(e.stdout, "The tools could not be listed")
	p.holds(p.expect(0, "report").stdout, "· tools/list failed")
	p.env = append(p.env, "INPUT_MODE=scan", "INPUT_URL="+url)
	p.lacks(p.expect(3, "action").stdout, "threshold", "0 tools")
}

func TestInspectNotesOtherFailedLists(t *testing.T) {
	p := newProject(t)
	url := p.serveLists(map[string]any{"prompts/list": databaseDown, "resources/templates/list": `"error":{"code":-32601,"message":"unknown"}`})
	e := p.expect(0, "inspect", "--spec", "2025-11-25", "--url", url)
	p.holds(e.stdout, "0 tools")
	p.holds(e.stderr, "prompts/list failed", "the database is down")
	p.lacks(e.stderr, "resources/", "tools/")
}

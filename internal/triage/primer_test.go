package triage_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var login = tool("login", func(c *scripted.Call, _ int) string { return fmt.Sprint(count(c, "logins")) })

func withLoginAsPrimer(tr *triage.Triage) {
	const message = `{"jsonrpc":"2.0","id":"primer","method":"tools/call","params":{"name":"login","arguments":{"n":7}}}`
	tr.Primer = []scenario.Step{{Type: scenario.Send, Message: json.RawMessage(message), Wait: true}}
}

func TestThePrimerIsAddedOnlyWhereASuspectOfTheAPINeedsIt(t *testing.T) {
	for _, c := range []struct {
		name, cause string
		needsLogin  bool
		want        bool
	}{
		{"needed", "api", true, true},
		{"not needed", "api", false, false},
		{"no API behind it", "local", true, false},
	} {
		get := tool("get", func(call *scripted.Call, _ int) string {
			return when(!c.needsLogin || call.Memory["logins"] != nil, "high: "+c.cause)
		})
		o := settle(t, serving(login, get), withLoginAsPrimer, call("login", 1), call("get", 1))
		primed := false
		for _, step := range o.Finding.Scenario.Steps {
			primed = primed || bytes.Contains(step.Message, []byte(`"n":7`))
		}
		if !o.Confirmed || primed != c.want {
			t.Errorf("%s: got %v, primed %v", c.name, o, primed)
		}
	}
}

func TestOnlyTheFirstToolsOfOneCauseHaveTheirValuesShrunk(t *testing.T) {
	var tools []scripted.Tool
	var cases []play
	for i := range 5 {
		name := fmt.Sprint("t", i)
		tools = append(tools, tool(name, func(_ *scripted.Call, n int) string { return when(n > 100, "low: api") }))
		cases = append(cases, call(name, 5000))
	}
	outcomes := settleSome(t, serving(tools...), nil, 5, cases)
	for i, n := range []int{101, 101, 101, 5000, 5000} {
		expect(t, outcomes[i], fmt.Sprintf(`true 2/2 t%d{"n":%d}`, i, n))
	}
}

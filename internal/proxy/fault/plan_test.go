package fault

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
)

// draws spells out the fault that each call gets, by its first letter or a dot. A word with a slash is a method.
func draws(p *Plan, calls string) (letters string) {
	for call := range strings.FieldsSeq(calls) {
		method := callTool
		if strings.Contains(call, "/") {
			method = call
		}
		letter := "."
		if drawn := p.Draw(jsonrpc.Parse(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":%q}}`, method, call))); drawn != nil {
			letter = drawn.Name[:1]
		}
		letters += letter
	}
	return letters
}

func TestFaultsAreSelectedByMethodToolAndCall(t *testing.T) {
	const calls = "tools/list get put get prompts/get put get"
	for _, c := range []struct{ list, only, tool, nth, want string }{
		{list: "error", want: ".eee.ee"},
		{list: "drop_tool", want: "d......"},
		{list: "error", only: "prompts/get", want: "....e.."},
		{list: "error:tool=g*,nth=2-;timeout:tool=put,nth=1", want: "..te..e"},
		{list: "error:nth=2-3", want: "..ee..."},
		{list: "error;timeout:tool=put,nth=2", tool: "get", nth: "1", want: ".e...t."},
	} {
		p := &Plan{Faults: mustParse(t, c.list), Probability: 1}
		if c.only != "" {
			p.Only = []string{c.only}
		}
		if err := Limit(p.Faults, c.tool, c.nth); err != nil {
			t.Fatal(err)
		}
		if got := draws(p, calls); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestASeedFixesEachToolsFaultsInAnyOrderOfCalls(t *testing.T) {
	plan := func(seed uint64) *Plan {
		return &Plan{Faults: mustParse(t, "error,timeout"), Probability: 0.3, Seed: seed}
	}
	a, b := strings.Repeat("a ", 1000), strings.Repeat("b ", 1000)
	first, second := draws(plan(7), a+b), draws(plan(7), b+a)
	if first != second[1000:]+second[:1000] || first == draws(plan(8), a+b) {
		t.Error("the faults do not follow from the seed alone")
	}
	for _, letter := range []string{"e", "t"} {
		if n := strings.Count(first, letter); n < 240 || n > 360 {
			t.Errorf("%s was drawn %d times, and about 300 are due", letter, n)
		}
	}
}

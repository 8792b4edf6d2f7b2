package shrink

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// steps reads words as steps of those names. "hello" is a handshake, "b<a" refers to a, and "w>a" waits for it.
func steps(text string) (all []scenario.Step) {
	for word := range strings.FieldsSeq(text) {
		name, source, refers := strings.Cut(word, "<")
		step := scenario.Step{Type: scenario.Send, Opening: name == "hello"}
		step.Name, step.Of, _ = strings.Cut(name, ">")
		switch {
		case refers:
			step.Refs = []scenario.Reference{{Step: source}}
		case step.Name == "message":
			step.Type = scenario.AwaitMessage
		case name == "reconnect":
			step.Operation = scenario.Reconnect
		case strings.HasPrefix(name, "policy"):
			step.Type = scenario.Answer
		}
		all = append(all, step)
	}
	return all
}

func names(steps []scenario.Step) string {
	var all []string
	for _, step := range steps {
		all = append(all, step.Name)
	}
	return strings.Join(all, " ")
}

func holding(wanted ...string) Predicate {
	return func(steps []scenario.Step) bool {
		has := strings.Fields(names(steps))
		return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(has, name) })
	}
}

func never() bool { return false }

func TestStepsKeepsWhatIsNeeded(t *testing.T) {
	for _, c := range []struct{ from, needs, want string }{
		{"hello a b c d e", "c", "hello c"},
		{"hello a b c", "", "hello c"},
		{"hello a b c<a d e<c", "e", "hello a c e"},
		{"hello a w>a b", "b", "hello b"},
		{"hello a message>a b", "a", "hello a message"},
		{"hello a b message>b", "a", "hello a"},
	} {
		if got := names(Steps(steps(c.from), holding(strings.Fields(c.needs)...), never)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.from, got, c.want)
		}
	}
}

func TestStepsNeverTriesASecondHandshakeOnOneConnection(t *testing.T) {
	Steps(steps("hello a reconnect hello b"), func(tried []scenario.Step) bool {
		if strings.Contains(names(tried), "a hello") {
			t.Errorf("tried %s", names(tried))
		}
		return false
	}, never)
}

func TestStepsBisectsAndStopsWhenSpent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	history := steps("hello" + strings.Repeat(" idle", 500))
	for range 10 {
		tried, attempts := slices.Clone(history), 0
		tried[1+random.IntN(250)].Name, tried[251+random.IntN(250)].Name = "arm", "fire"
		counted := func(steps []scenario.Step) bool {
			attempts++
			return holding("arm", "fire")(steps)
		}
		if got := names(Steps(tried, counted, never)); got != "hello arm fire" || attempts > 45 {
			t.Errorf("got %.40s in %d attempts", got, attempts)
		}
		attempts = 0
		Steps(tried, counted, func() bool { return attempts == 3 })
		if attempts != 3 {
			t.Errorf("%d attempts, where 3 were allowed", attempts)
		}
	}
}

func TestLastAndOnlyKeepSources(t *testing.T) {
	all := steps("hello policy1 a w>a b x>b policy2 c<a d<c")
	if got := names(Last(all)); got != "hello a w policy2 c d" {
		t.Errorf("Last kept %s", got)
	}
	if got := names(Only(all, func(step scenario.Step) bool { return step.Name == "c" })); got != "hello a c" {
		t.Errorf("Only kept %s", got)
	}
}

func TestParams(t *testing.T) {
	server := &scenario.Server{Prompts: []scenario.Object{
		jsonvalue.Object(jsonvalue.MustParse(`{"name":"greet","arguments":[{"name":"who","required":true}]}`))}}
	server.SetTools([]scenario.Object{{"name": "echo", "inputSchema": scenario.Object{"type": "object"}}})
	for _, c := range []struct{ method, label, from, want string }{
		{"tools/call", "", `{"arguments":{"a":"‹r1›"},"name":"echo"}`, `{"arguments":{},"name":"echo"}`},
		{"tools/call", "meant", `{"arguments":{"a":1},"name":"echo"}`, ""},
		{"tools/call", "", `{"arguments":{"a":1},"name":"unknown"}`, ""},
		{"tools/list", "", `{"cursor":"page 2","other":true}`, `{"cursor":"page 2"}`},
		{"prompts/get", "", `{"arguments":{"who":"the world","x":"y"},"name":"greet"}`, `{"arguments":{"who":""},"name":"greet"}`},
	} {
		message := func(params string) string {
			return `{"id":1,"jsonrpc":"2.0","method":"` + c.method + `","params":` + params + `}`
		}
		step := scenario.Step{Type: scenario.Send, Label: c.label, Message: []byte(message(c.from)),
			Refs: []scenario.Reference{{Name: "r1"}}}
		s := scenario.Scenario{Revision: "2025-11-25", Steps: []scenario.Step{step, step}}
		for _, got := range Params(s, 0, 2, server, holding()) {
			want, changed := c.from, c.want != ""
			if changed {
				want = c.want
			}
			if !jsonvalue.Equal(jsonvalue.MustParse(string(got.Message)), jsonvalue.MustParse(message(want))) || changed != (got.Refs == nil) {
				t.Errorf("%s: got %s with %d references, want %s", c.from, got.Message, len(got.Refs), want)
			}
		}
	}
}

func TestNoSingleStepIsLeftThatCouldGo(t *testing.T) {
	// Only b needs a.
	shows := func(steps []scenario.Step) bool {
		return holding("c")(steps) && (holding("a")(steps) || !holding("b")(steps))
	}
	if got := names(Steps(steps("hello a b c"), shows, never)); got != "hello c" {
		t.Errorf("got %s", got)
	}
}

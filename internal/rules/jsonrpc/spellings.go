package jsonrpc

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	plainSpelling = "plainest-spelling"
	otherSpelling = "other-spelling"
)

// respellings write a request in other ways that JSON allows. Those that servers most often die of come last,
// as a death ends the probe.
var respellings = []func(request scenario.Object) []byte{
	func(request scenario.Object) []byte { return writeMembers(request, slices.Backward, jsonvalue.Text) },
	func(request scenario.Object) []byte { return writeMembers(request, slices.All, escapeFirstLetter) },
	func(request scenario.Object) []byte {
		var spaced bytes.Buffer
		_ = json.Indent(&spaced, jsonvalue.Encode(request), "", "\t") // what was just encoded is JSON
		return bytes.ReplaceAll(spaced.Bytes(), []byte("\n"), []byte(" "))
	},
	func(request scenario.Object) []byte { return append(jsonvalue.Encode(request), '\r') },
	func(request scenario.Object) []byte { return fmt.Appendf(nil, " %s ", jsonvalue.Encode(request)) },
}

// writeMembers writes a request's members in some order, with its keys and method quoted in some way.
func writeMembers(request scenario.Object, order func([]string) iter.Seq2[int, string], quote func(any) string) []byte {
	var members []string
	for _, key := range order(jsonvalue.Keys(request)) {
		value := jsonvalue.Text(request[key])
		if key == "method" {
			value = quote(request[key])
		}
		members = append(members, quote(key)+":"+value)
	}
	return []byte("{" + strings.Join(members, ",") + "}")
}

func escapeFirstLetter(word any) string {
	text := jsonvalue.String(word)
	return fmt.Sprintf(`"\u%04x%s"`, text[0], strings.ReplaceAll(text[1:], "/", `\/`))
}

func probeSpellings(s *rule.Session) {
	if !probe.NewestOfEra(s) {
		return
	}
	method, label, end := check.CheapMethod(s.Revision()), rule.Label(otherSpelling), ""
	if len(s.Server().Tools) < 100 {
		method = probe.HarmlessMethod(s)
	}
	control := s.Request(method, nil, rule.Label(plainSpelling))
	if control.Result() == nil {
		return
	}
	if s.Trace().Transport == transport.Stdio {
		end = "\n"
		s.Request(method, nil, label, func(step *scenario.Step) {
			step.Wire = &scenario.Wire{Transport: transport.Stdio, Chunks: []int{1, 12, 9}, DelayMs: 2}
		})
		first, second := jsonvalue.Encode(s.NewRequest(method, nil)), jsonvalue.Encode(s.NewRequest(method, nil))
		s.SendRaw(fmt.Appendf(nil, "%s\n%s\n", first, second), label)
	}
	for _, respell := range respellings {
		s.SendRaw(append(respell(s.NewRequest(method, nil)), end...), label)
		s.Fence() // a server may answer first, and then die of what is left of the line
	}
}

var anySpelling = &rule.Rule{
	ID: "jsonrpc.any-spelling", Level: rule.Practice, Severity: rule.Medium, Cite: "https://www.rfc-editor.org/rfc/rfc8259#section-2",
	Title: "A correct request fails for how it is written",
	Checks: "A request that succeeds also does so with its members in another order, with escapes in its keys, with spaces, " +
		"and ending in CR LF. On stdio it may also be split across writes, or share one with another.",
	Why:        "Clients in other languages and on Windows write JSON so, and pipes join and split what is written.",
	Fix:        "Collect input until a whole line or body is there, and give all of it to a JSON parser.",
	Needs:      "a request that succeeds",
	Supersedes: []string{"jsonrpc.response-id-matches"},
	Probe:      probeSpellings,
	Check: func(p *rule.Pass) {
		control := p.Trace.Labelled(plainSpelling)
		if control == nil || control.Result() == nil {
			return
		}
		for x := range p.Labelled(otherSpelling) {
			spelling := check.SpellingOf(p.Trace, x)
			over := x.Outcome == scenario.Answered || x.Outcome == scenario.Silent
			if spelling == "" || !over || check.TurnedAway(x) {
				continue
			}
			f := p.Expect(x.Result() != nil, x, string(spelling), "A request %s gets no result, though it does when written plainly.", spelling)
			f.Everywhere()
		}
	},
}

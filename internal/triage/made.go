package triage

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// A server that remembers lets the shrinker drop the call that made a thing, since the thing is still there.
// The name that the run gave it tells which call that was.

var ownFile = regexp.MustCompile(regexp.QuoteMeta(generate.OwnPrefix) + `[a-z0-9]+\.\w+`)

// madeUpNames returns the names in a text that only the run would give to a thing.
func madeUpNames(text string) []string {
	return append(ownFile.FindAllString(text, -1), marks.In(text)...)
}

func mentions(name string) func(scenario.Step) bool {
	return func(step scenario.Step) bool { return bytes.Contains(step.Message, []byte(name)) }
}

// makers returns the first write of each thing that the guilty call names, unless the scenario has it.
func (tr *trial) makers() (makers []write) {
	x := tr.finding.Exchange
	if x == nil || tr.finding.Tool == "" {
		return nil
	}
	names := madeUpNames(jsonvalue.Text(toolinfo.Arguments(x.Sent)))
	for _, w := range tr.writtenSoFar() {
		var first []scenario.Step
		names = slices.DeleteFunc(names, func(name string) bool {
			at := slices.IndexFunc(w.steps, mentions(name))
			if at >= 0 && !tr.calls(w.steps[at], name) {
				first = append(first, w.steps[at])
			}
			return at >= 0
		})
		if first != nil {
			makers = append(makers, write{w.index, shrink.Only(w.steps, among(first))})
		}
	}
	return makers
}

func among(steps []scenario.Step) func(scenario.Step) bool {
	return func(step scenario.Step) bool {
		return slices.ContainsFunc(steps, func(other scenario.Step) bool { return sameMessage(step, other) })
	}
}

// calls says whether the scenario calls the tool of a step with a name.
func (tr *trial) calls(step scenario.Step, name string) bool {
	tool := jsonrpc.Parse(step.Message).Text("params", "name")
	return slices.ContainsFunc(tr.best.Steps, func(own scenario.Step) bool {
		return mentions(name)(own) && jsonrpc.Parse(own.Message).Text("params", "name") == tool
	})
}

// writtenSoFar returns the writes up to the suspect's call, those of its own case included.
func (tr *trial) writtenSoFar() []write {
	writes, steps := tr.Store.before(tr.suspect.Index+1), tr.suspect.Scenario.Steps
	at := -1
	if x := tr.suspect.Finding.Exchange; x != nil {
		at = slices.IndexFunc(steps, among([]scenario.Step{x.Step}))
	}
	for i, w := range writes {
		if w.index == tr.suspect.Index {
			writes[i].steps = slices.DeleteFunc(slices.Clone(w.steps), among(steps[max(at, 0):]))
		}
	}
	return writes
}

// noteListed keeps the made-up names in a finding's answer, of which only the start may be kept.
func (tr *trial) noteListed(f *rule.Finding) {
	if x := f.Exchange; f.Is(rule.Standalone) && x != nil && x.Reply != nil && len(tr.writtenSoFar()) > 0 {
		tr.listed = nil
		for _, name := range madeUpNames(jsonvalue.Text(x.Reply.Value)) {
			tr.listed = append(tr.listed, strings.Clone(name))
		}
	}
}

// listsOwnThings says whether the guilty answer names a thing that the run made outside the scenario.
func (tr *trial) listsOwnThings() bool {
	writes := tr.writtenSoFar()
	return slices.ContainsFunc(tr.listed, func(name string) bool {
		return !slices.ContainsFunc(tr.best.Steps, mentions(name)) &&
			slices.ContainsFunc(writes, func(w write) bool { return slices.ContainsFunc(w.steps, mentions(name)) })
	})
}

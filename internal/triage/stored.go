package triage

import (
	"hash/fnv"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/triage/shrink"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	mostWrittenBytes = 256 << 10
	mostSoundCalls   = 20_000
	// firstWriteID keeps the ids of the kept writes apart from those of the scenario.
	firstWriteID = 2000
	// leastTelling is the length from which a text in an answer is not there by chance.
	leastTelling = 6

	remembersNote = " The server remembers earlier calls when it is restarted, so the reproducer begins with those " +
		"that wrote. Pass --state PATH or --all-tools for the smallest one."
)

// Store is what a run has written to a server whose stored state it cannot put back. A fresh process may
// then show a finding only for what earlier ones were told. The zero value is ready for use.
type Store struct {
	writes []write
	bytes  int
	// sound holds, for calls that once showed nothing wrong, the index of the first such case.
	sound map[uint64]int
}

// write is the calls of one case that wrote, with those that they refer to.
type write struct {
	index int
	steps []scenario.Step
}

// Observe learns from the judged trace of the case with this index.
func (s *Store) Observe(index int, trace *scenario.Trace, sound bool) {
	if trace.World.Clean {
		return
	}
	var wrote []scenario.Step
	for _, x := range trace.Exchanges {
		tool := trace.Server.Tool(x.Tool)
		if tool == nil || x.Reply == nil || x.Batch != nil {
			continue
		}
		if !toolinfo.OnlyReads(tool) && x.Sound() && toolinfo.Worked(x) {
			wrote = append(wrote, x.Step)
		}
		if sound && x.Sound() {
			s.noteSound(callKey(trace, x.Step.Label, x), index)
		}
	}
	if wrote == nil || s.bytes > mostWrittenBytes {
		return
	}
	steps := shrink.Only(trace.Steps, among(wrote))
	steps = slices.DeleteFunc(steps, func(step scenario.Step) bool { return step.Opening || step.Type != scenario.Send })
	for _, step := range steps {
		s.bytes += len(step.Message)
	}
	s.writes = append(s.writes, write{index, steps})
}

func (s *Store) noteSound(key uint64, index int) {
	if s.sound == nil {
		s.sound = map[uint64]int{}
	}
	if _, known := s.sound[key]; !known && len(s.sound) < mostSoundCalls {
		s.sound[key] = index
	}
}

// callKey holds all but the stored state that the answer to a call may depend on.
func callKey(trace *scenario.Trace, label string, call *scenario.Exchange) uint64 {
	sum := fnv.New64a()
	// A hash takes every write.
	_, _ = sum.Write(jsonvalue.Encode([]any{trace.Revision, trace.Client, label, call.Step.Actor, call.Sent.Params()}))
	return sum.Sum64()
}

// before returns the writes of the cases before an index.
func (s *Store) before(index int) []write {
	if s == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.writes), func(w write) bool { return w.index >= index })
}

// explained puts before a confirmed scenario the writes that it seems to rest on. Nothing can be dropped
// from them by trial, since the server would remember it.
func (tr *trial) explained(v Verdict) Verdict {
	if !v.Confirmed || tr.finding.Is(rule.Comparison) { // a comparison builds its own state
		return v
	}
	writes := tr.restsOn()
	switch {
	case tr.finding.Is(rule.Standalone) && (len(writes) > 0 || tr.listsOwnThings()):
		return Verdict{Finding: v.Finding, Attempts: v.Attempts}
	case len(writes) > 0:
		v.Finding.Scenario.Steps = tr.after(writes, tr.best.Steps)
		v.Finding.Message += remembersNote
	}
	return v
}

func (tr *trial) restsOn() []write {
	writes := tr.Store.before(tr.suspect.Index)
	if len(writes) > 0 && tr.wasOnceSound() {
		return writes
	}
	if makers := tr.makers(); makers != nil {
		return makers
	}
	if at := slices.IndexFunc(writes, tr.comesBack); at >= 0 {
		return writes[at : at+1]
	}
	return nil
}

// wasOnceSound says whether the scenario is one call that showed nothing wrong earlier in the run.
func (tr *trial) wasOnceSound() bool {
	call := tr.finding.Exchange
	plainCall := call != nil && call.Sound() && tr.finding.Tool != ""
	if !plainCall || len(tr.body()) != 1 {
		return false
	}
	for _, label := range []string{call.Step.Label, toolinfo.MinimalCall} {
		index, seen := tr.Store.sound[callKey(tr.trace, label, call)]
		if seen && index < tr.suspect.Index {
			return true
		}
	}
	return false
}

// comesBack says whether the guilty answer holds a text that only this write had sent.
func (tr *trial) comesBack(w write) (found bool) {
	x := tr.finding.Exchange
	if x == nil || !x.Succeeded() || tr.finding.Tool == "" {
		return false
	}
	answer, own := jsonvalue.Text(x.Reply.Value), jsonvalue.Text(tr.suspect.Server.Tool(x.Tool))
	for _, step := range tr.best.Steps {
		own += string(step.Message)
	}
	for _, step := range w.steps {
		jsonvalue.Walk(toolinfo.Arguments(jsonrpc.Parse(step.Message)), func(_ []string, value any) {
			text := jsonvalue.String(value)
			telling := len(text) >= leastTelling && !strings.Contains(own, text)
			found = found || telling && strings.Contains(answer, text)
		})
	}
	return found
}

// after puts writes between the handshake of some steps and the rest, in the scenario's revision.
func (tr *trial) after(writes []write, steps []scenario.Step) []scenario.Step {
	opening, revision := shrink.Opening(steps), tr.best.Revision
	all := slices.Clone(steps[:opening])
	for _, w := range writes {
		for _, step := range w.steps {
			m := jsonrpc.Parse(step.Message)
			params := jsonvalue.Object(jsonvalue.With(m.Params(), []string{"_meta"}, jsonvalue.Remove))
			params = protocol.WithMeta(revision, protocol.DefaultCapabilities(revision), params)
			request := jsonrpc.NewRequest(firstWriteID+len(all), m.Method, params)
			all = append(all, scenario.Step{Type: scenario.Send, Name: step.Name, Refs: step.Refs, Wait: true,
				Message: jsonvalue.Encode(request)})
		}
	}
	return append(all, steps[opening:]...)
}

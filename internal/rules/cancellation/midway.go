package cancellation

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// cancellableLength is how long a tool is asked to take, so that there is something to cancel.
const cancellableLength = 200 * time.Millisecond

// CancellableCall returns the params of a call that takes this long and reports progress, or nil if no tool can.
func CancellableCall(s *rule.Session, length time.Duration) scenario.Object {
	for _, tool := range s.AllowedTools() {
		if !probe.ProgressHint.Fits(tool) || protocol.TaskSupport(tool) == "required" {
			continue
		}
		params := probe.TimedCall(s, tool, length)
		if params != nil {
			return params
		}
	}
	return nil
}

// Midway cancels a call once it has reported progress, and says whether it was still running.
func Midway(s *rule.Session, x *scenario.Exchange) bool {
	s.AwaitMessage(check.ProgressMethod, x, 5*cancellableLength)
	if x.Reply != nil || x.Sent == nil {
		return false
	}
	// Waiting to be sure that the notification draws no response could outlast the call.
	s.Notify(check.CancelMethod, scenario.Object{"requestId": s.Ref(x, "/request/id", "")}, rule.NoWait)
	s.Fence()
	return true
}

// Watched says whether the scenario waited for the end of an exchange. No fence can show that work has stopped.
func Watched(trace *scenario.Trace, x *scenario.Exchange) bool {
	return slices.ContainsFunc(trace.Steps, func(step scenario.Step) bool {
		return step.Type == scenario.AwaitMessage && step.Method == "" && step.Of == x.Step.Name
	})
}

func cancelAndWatch(s *rule.Session, x *scenario.Exchange) {
	running := Midway(s, x)
	if running {
		s.AwaitMessage("", x, cancellableLength)
	}
}

// probeCancelling cancels a call, and if that works, calls whose ids a language may take for false.
func probeCancelling(s *rule.Session) {
	if !probe.NewestOfEra(s) || !cancelsByNotice(s) {
		return
	}
	params := CancellableCall(s, cancellableLength)
	if params == nil {
		return
	}
	first := probe.CallWatching(s, params, rule.NoWait)
	cancelAndWatch(s, first)
	if first.Succeeded() || first.Sent == nil {
		return
	}
	probe.OpenSession(s) // an id may be used only once in a session
	for _, id := range probe.Falsy {
		request := s.NewRequest("tools/call", probe.WithMember(params, fmt.Sprint("progress-of-", id), "_meta", "progressToken"))
		cancelAndWatch(s, s.Send(probe.WithMember(request, id, "id"), rule.NoWait))
	}
}

// progressAround counts a call's progress notifications before and after the server read its cancellation.
func progressAround(p *rule.Pass, x *scenario.Exchange, read int) (before, after int) {
	for m := range check.Notices(p, check.ProgressMethod) {
		switch {
		case m.Concerns != x:
		case m.Order > read:
			after++
		default:
			before++
		}
	}
	return before, after
}

var cancelFalsyID = &rule.Rule{
	ID: "cancellation.falsy-id", Level: rule.Practice, Severity: rule.Low, Cite: "basic/patterns/cancellation#behavior-requirements",
	Title:      "A request with the id 0 or \"\" cannot be cancelled",
	Checks:     `A server that stops a cancelled call also stops one whose id is 0 or "".`,
	Why:        "Clients that count from 0 cannot cancel their first request.",
	Fix:        "Test whether requestId is present, not whether it is true.",
	Needs:      "an allowed tool that reports progress, takes a duration, and stops when it is cancelled",
	Supersedes: []string{"cancellation.no-response", "cancellation.work-stops"},
	Check: func(p *rule.Pass) {
		othersStop := false
		for x, read := range cancelledInFlight(p.Trace) {
			_, after := progressAround(p, x, read)
			stopped := after < 2 && !x.Succeeded()
			switch {
			case !Watched(p.Trace, x):
			case !probe.IsFalsy(x.Sent.ID):
				othersStop = stopped
			case othersStop:
				p.Expect(stopped, x, "goes on", "A call with the id %s goes on after its cancellation, though others stop.", jsonvalue.Text(x.Sent.ID)).
					Everywhere()
			}
		}
	},
}

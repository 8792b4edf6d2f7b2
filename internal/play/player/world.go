package player

import (
	"cmp"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// upstreamPoll is how often the stand-in is asked whether a request has come.
const upstreamPoll = 2 * time.Millisecond

// ReadFile reads a file as the server sees it.
func (p *Player) ReadFile(path string) ([]byte, error) { return p.host.site.ReadFile(path) }

// clearWorld ends what the last trace asked of the stand-in.
func (p *Player) clearWorld() {
	if p.host.site.Answering() {
		p.host.site.Answer(nil)
		p.history.add(scenario.Step{Type: scenario.Upstream})
	}
	p.host.site.Calls()
}

// restart ends the server, so that the next step starts another: a fresh one, or one on the state that this one stored.
func (p *Player) restart(step scenario.Step) *scenario.Exchange {
	if p.Attached() {
		return refused(step)
	}
	trace, before := p.Trace(), p.history
	trace.Steps = append(trace.Steps, step)
	p.host.resume = step.Operation == scenario.Restart // so that it is given the time to save
	p.Stop()
	if step.Operation == scenario.Restart {
		p.host.resume, p.history = true, before
		p.history.opening = nil
		p.history.add(step)
	}
	trace.Revision, trace.Client, trace.Server = p.current.revision, nil, p.current.server
	return &scenario.Exchange{Step: step}
}

// plantLink makes the link of a Link step.
func (p *Player) plantLink(step scenario.Step) *scenario.Exchange {
	step.Message = jsonvalue.Encode([]any{step.Path, step.To})
	data, _, resolved := p.current.names.resolve(step, p.config, nil)
	ends, _ := jsonvalue.Parse(data) // what is unresolved is refused below
	if !resolved || p.host.process == nil {
		return refused(step)
	}
	if err := p.host.site.Link(p.host.process.PID(), jsonvalue.String(ends, "0"), jsonvalue.String(ends, "1")); err != nil {
		return refused(step)
	}
	return nil
}

// beforeSending separates what happened in the world until now from what a request is going to cause.
func (p *Player) beforeSending(step scenario.Step) {
	p.collectUpstream(nil)
	if step.Watch {
		p.host.site.Changes()
	}
}

// afterReply adds to an exchange what the server did in its world meanwhile.
func (p *Player) afterReply(x *scenario.Exchange) {
	p.collectUpstream(x)
	if x.Step.Watch {
		x.Files = p.host.site.Changes()
	}
	if p.Trace().World.HasSecrets && x.Sent != nil {
		x.Secrets = slices.DeleteFunc(p.host.site.SecretsIn(x.Reply.Raw), func(name string) bool {
			return slices.Contains(p.host.site.SecretsIn(x.Sent.Raw), name)
		})
	}
}

// collectUpstream gives the stand-in's new requests to the last handler that was running. That is exact for one
// call at a time. The exchange that has just been answered, if any, was running too.
func (p *Player) collectUpstream(answered *scenario.Exchange) {
	calls := p.host.site.Calls()
	if len(calls) == 0 {
		return
	}
	trace := p.Trace()
	running := lastExchange(trace, func(x *scenario.Exchange) bool {
		return x.IsRequest() && protocol.RunsHandler(x.Method) && (x.Reply == nil || x == answered)
	})
	kept := &trace.Upstream
	if running != nil {
		kept = &running.Upstream
	}
	for _, call := range calls {
		p.config.debugf("⇢ %s", call)
		if len(*kept) < mostUpstreamCalls {
			*kept = append(*kept, call)
		}
	}
}

// mostUpstreamCalls bounds what one exchange keeps of a tool that floods its API.
const mostUpstreamCalls = 200

func (p *Player) awaitUpstream(step scenario.Step) {
	x := lastExchange(p.Trace(), func(x *scenario.Exchange) bool { return x.IsRequest() && !x.Automatic })
	deadline := p.clock.now().Add(cmp.Or(milliseconds(max(0, step.TimeoutMs)), p.config.Timeout))
	over := func() bool { return x == nil || x.Reply != nil || len(x.Upstream) > 0 }
	for !over() && !p.halted() && p.clock.until(deadline) > 0 {
		p.pump(upstreamPoll, over)
		p.collectUpstream(nil)
	}
}

// excuseUpstream gives up an unanswered call that has been to the stand-in. It may be backing off after a
// failure, or polling for something that a made-up answer will never say, so it proves no hang.
func (p *Player) excuseUpstream(x *scenario.Exchange) {
	if x.Reply != nil {
		return
	}
	p.collectUpstream(nil)
	unanswered := x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled
	waitsOnAPI := slices.ContainsFunc(p.Trace().Exchanges, func(other *scenario.Exchange) bool {
		return other.Reply == nil && len(other.Upstream) > 0
	})
	if unanswered && waitsOnAPI {
		x.Outcome, p.current.ended, p.broken = scenario.Abandoned, true, true
	}
}

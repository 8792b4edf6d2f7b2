package survival

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/signs/crashlog"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var survivalRules = []*rule.Rule{ProcessExit, RequestTimeout, ProbeFailed, baselineChanged}

// subject names what an exchange was aimed at, for a title.
func subject(f *rule.Finding) string { return cmp.Or(f.Tool, f.Method, "A message") }

var ProcessExit = &rule.Rule{
	ID: "crash.process-exit", Level: rule.Practice, Severity: rule.High, Cite: "basic/lifecycle#shutdown",
	Traits: rule.Crash,
	Title:  "The server dies",
	Checks: "The process lives until the client ends it. Dying on what an ordinary client could send is high; on anything else, medium.",
	Why:    "Every conversation that uses the server loses it, along with any work in flight.",
	Fix:    "Catch the error where the message is handled, and answer with a JSON-RPC error or a tool error.",
	Needs:  "the process of a server that it started",
	Check: func(p *rule.Pass) {
		exit, x := p.Trace.Exit, check.Culprit(p.Trace)
		if p.Trace.Started {
			p.Saw()
		}
		if exit == nil {
			return
		}
		// The cause rewrites digits and spaces, after which no redaction would know a secret.
		stderr := exit.Stderr
		for _, spelling := range p.Trace.Credentials {
			stderr = strings.ReplaceAll(stderr, spelling, secret.Mask)
		}
		crash := crashlog.Parse(stderr)
		f := p.Reportf(x, crash.Cause(check.SentTexts(x)), "The server ended (%s) after %s.", exit.Status, check.Describe(x))
		f.Showing(strings.TrimSuffix(exit.Status+": "+crash.String(), ": ")).Titled(subject(f) + " crashes the server")
		if check.Provoked(p.Trace) {
			f.At(rule.Medium)
		}
		if spelling := check.SpellingOf(p.Trace, x); spelling != "" && x.Tool == "" {
			blameSpelling(p.Trace, f, spelling, crash.Traced)
		} else if x != nil && (x.Validity >= scenario.InvalidMCP || !x.Plain || x.Sent == nil || x.Sent.Kind == scenario.Batch || !crash.Traced && !x.Ordinary()) {
			f.Everywhere().Titled("A malformed or oversized message ends the server")
			if !crash.Traced {
				f.Cause = check.BeyondOrdinary // one unguarded read loop words each bad message differently
			}
		} else if !crash.Traced {
			f.Cause = exit.Status // the last line of a log is often about something else
		} else if crash.Function != "" && x != nil && x.Tool == "" && (x.Validity != scenario.Valid || !protocol.RunsHandler(x.Method)) {
			f.ByCause() // before any handler runs, one unguarded function fails for many methods
		}
	},
}

// blameSpelling keeps a death on a correct message apart from deaths on malformed ones, which matter less.
func blameSpelling(trace *scenario.Trace, f *rule.Finding, spelling check.Spelling, traced bool) {
	f.Everywhere().Titled("A message " + string(spelling) + " ends the server")
	if !traced {
		f.Cause = "a message " + string(spelling)
	}
	unusual := slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Sent != nil && !x.Ordinary() && !check.SpellingOf(trace, x).Everyday()
	})
	if !unusual {
		f.At(rule.High)
	}
}

var RequestTimeout = &rule.Rule{
	ID: "hang.request-timeout", Level: rule.Practice, Severity: rule.High, Cite: "basic/lifecycle#timeouts",
	Traits:     rule.Hang,
	Title:      "A request hangs",
	Checks:     "No request stops the server from answering, and every tool returns on minimal valid arguments. A tool that was asked to wait, reports progress when given a token, or ends within the minute that a client gives it, is slow and not hung.",
	Why:        "The client waits until its own timeout, and a blocked server fails every other request too.",
	Fix:        "Bound loops and waits in the handler, and keep blocking work off the thread that reads messages.",
	Supersedes: []string{"jsonrpc.request-answered"},
	Check: func(p *rule.Pass) {
		for x := range p.Sent() {
			if !x.IsRequest() || x.Batch != nil {
				continue
			}
			p.Saw()
			minimal := x.Step.Label == toolinfo.MinimalCall
			if x.Outcome != scenario.Stalled && (x.Outcome != scenario.Silent || !minimal) || toolinfo.MaySlowlyWork(p.Trace, x) {
				continue
			}
			f := p.Reportf(x, "no response", "There was no response to %s, and the server answered nothing after it.", check.Describe(x))
			if x.Outcome == scenario.Silent {
				f.Message = "The tool never returned on minimal valid arguments, though the server answered other requests."
			}
			placeStall(p, f.Titled(subject(f)+" hangs"), x)
		}
	},
}

func placeStall(p *rule.Pass, f *rule.Finding, x *scenario.Exchange) {
	if check.Provoked(p.Trace) {
		f.At(rule.Medium)
	}
	if x != nil && (x.Validity >= scenario.InvalidMCP || !x.Plain) {
		f.Everywhere().Titled("A malformed message stalls the server").Cause = check.BeyondOrdinary
	}
}

var ProbeFailed = &rule.Rule{
	ID: "liveness.probe-failed", Level: rule.Practice, Severity: rule.High, Cite: "basic/utilities/ping#behavior-requirements",
	Title:  "The server stops answering",
	Checks: "After any message, the server still answers a ping (server/discover from 2026-07-28), and over HTTP a new handshake.",
	Why:    "The process looks alive, so nothing restarts it, yet every later request times out.",
	Fix:    "Keep the read loop running whatever one message does to its handler.",
	Check: func(p *rule.Pass) {
		if len(p.Trace.Exchanges) > 1 && len(p.Trace.Received) > 0 {
			p.Saw()
		}
		for x := range p.Sent() {
			if protocol.FailsHandshake(p.Trace, x) {
				placeStall(p, p.Reportf(x, "handshake fails", "A correct handshake gets HTTP 500, though the server took one before.").
					Everywhere().Titled("The server takes no new session"), x)
			}
		}
		at := slices.IndexFunc(p.Trace.Exchanges, func(x *scenario.Exchange) bool { return x.Outcome == scenario.Stalled })
		if at < 0 || p.Trace.Exchanges[at].IsRequest() && !p.Trace.Exchanges[at].Automatic && p.Trace.Exchanges[at].Batch == nil {
			return
		}
		x := check.Culprit(p.Trace)
		placeStall(p, p.Reportf(x, "no response", "After %s the server answered nothing more.", check.Describe(x)).Showing("no response to later requests"), x)
	},
}

var baselineChanged = &rule.Rule{
	ID: "state-consistency.baseline-changed", Level: rule.Practice, Severity: rule.High, Cite: "server/tools#listing-tools",
	Title:  "A rejected message changes the server's tools",
	Checks: "tools/list names the same tools before and after messages that the server had to reject.",
	Why:    "One bad message leaves the session broken for all that follows.",
	Fix:    "Validate a message before it touches any state.",
	Needs:  "an invalid message between two tool listings",
	Check: func(p *rule.Pass) {
		var before, between *scenario.Exchange
		for x := range p.Sent() {
			switch {
			case x.Method == "tools/list" && x.Sound() && !x.Sent.Has("params", "cursor") && x.Batch == nil:
				if before != nil && between != nil && x.Reply != nil && !check.TurnedAway(x) && x.Connection == before.Connection && !announced(p.Trace, before) {
					p.Expect(slices.Equal(toolNames(before), toolNames(x)), x, "tools differ",
						"After %s, tools/list no longer names the same tools.", check.Describe(between)).Everywhere()
				}
				before, between = x, nil
				if x.Result() == nil {
					before = nil
				}
			case x.Validity != scenario.Valid && x.Method != "initialize" && x.Result() == nil:
				between = x
			case x.Batch == nil:
				before = nil
			}
		}
	},
}

func announced(trace *scenario.Trace, since *scenario.Exchange) bool {
	return slices.ContainsFunc(trace.Received, func(m *scenario.Message) bool {
		return m.Method == "notifications/tools/list_changed" && m.Order > since.After
	})
}

func toolNames(listing *scenario.Exchange) (names []string) {
	for _, tool := range protocol.Tools.Items(listing) {
		names = append(names, jsonvalue.String(tool, "name"))
	}
	slices.Sort(names)
	return names
}

// Package stdio holds the rules on the stdio transport.
package stdio

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.ContextFree|rule.AnyUpstream, []*rule.Rule{stdoutOnlyMessages, oneMessagePerLine, silentAfterCancel, exitOnEOF})

var stdoutOnlyMessages = &rule.Rule{
	ID: "stdio.stdout-only-messages", Level: rule.Must, Severity: rule.High, Cite: "basic/transports/stdio", Transports: check.OnStdio,
	Title:  "The server writes other things than messages to stdout",
	Checks: "Every line on stdout, from start-up on, is an MCP message.",
	Why:    "Clients parse each line: some show an error for the rest, and some disconnect.",
	Fix:    "Send logs and banners to stderr (console.error, not console.log; print(..., file=sys.stderr)).",
	Check: func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			p.Saw()
			noise := m.Kind == scenario.NotJSON || m.Kind == scenario.NotMessage || m.Kind == scenario.Batch && len(m.Members) > 0 && m.Members[0].Kind == scenario.NotMessage
			if !noise || m.InBatch || m.Unterminated && p.Trace.Exit != nil {
				continue
			}
			f := p.ReportMessagef(m, "noise", "A line on stdout is not an MCP message.")
			switch x := m.During; {
			case len(bytes.TrimSpace(m.Raw)) == 0:
				f.Everywhere().At(rule.Medium).Showing("an empty line").Cause = "empty line"
			case x != nil && (x.Validity != scenario.Valid || !x.Plain):
				f.Everywhere().At(rule.Medium)
			case slices.ContainsFunc(p.Trace.Steps, func(step scenario.Step) bool { return step.Operation == scenario.CloseStdin }):
				// A buffer that is flushed only at the exit reaches no client in time to harm it.
				f.Everywhere().At(rule.Medium).Layer = rule.ServerLayer
			default:
				// One logger pointed at stdout is one defect, however many tools use it.
				f.Everywhere().Layer = rule.ServerLayer
			}
		}
	},
}

// maxJoinedLines bounds the search for the end of a message that is spread over lines.
const maxJoinedLines = 5000

// misframed says how the lines from one on hold messages in other ways than one to a line, if they do.
func misframed(lines []*scenario.Message) string {
	var parts []io.Reader
	for _, m := range lines[:min(len(lines), maxJoinedLines)] {
		if m.Kind >= scenario.RequestKind {
			break
		}
		parts = append(parts, bytes.NewReader(m.Raw))
	}
	decoder := json.NewDecoder(io.MultiReader(parts...))
	var first json.RawMessage
	if decoder.Decode(&first) != nil || !jsonrpc.Parse(first).Has("jsonrpc") {
		return ""
	}
	if end := int(decoder.InputOffset()); end > len(lines[0].Raw) {
		return "A message is spread over several lines."
	} else if jsonrpc.Parse(lines[0].Raw[end:]).Has("jsonrpc") {
		return "Two messages share a line."
	}
	return ""
}

var oneMessagePerLine = &rule.Rule{
	ID: "stdio.one-message-per-line", Level: rule.Must, Severity: rule.High, Cite: "basic/transports/stdio", Transports: check.OnStdio,
	Title:      "Messages are not written one to a line",
	Checks:     "No message is spread over lines, and no line holds two.",
	Why:        "Clients split the stream at newlines, so they can read neither.",
	Fix:        "Serialize without indentation, and write each message and its newline in one go.",
	Supersedes: []string{"stdio.stdout-only-messages", "jsonrpc.request-answered", "jsonrpc.invalid-request", "hang.request-timeout"},
	Check: func(p *rule.Pass) {
		tried := 0
		for i, m := range p.Trace.Received {
			p.Saw()
			if m.Kind != scenario.NotJSON || !bytes.HasPrefix(m.Raw, []byte("{")) || tried > 20 {
				continue
			}
			tried++
			if flaw := misframed(p.Trace.Received[i:]); flaw != "" {
				check.LowerIfProvoked(p.ReportMessagef(m, flaw, "%s", flaw).Everywhere())
			}
		}
	},
}

// exitOnEOF applies in every revision, though only 2026-07-28 asks for it.
var exitOnEOF = &rule.Rule{
	ID: "stdio.exit-on-eof", Level: rule.Should, Severity: rule.Low, Cite: "basic/transports/stdio#shutdown", Transports: check.OnStdio,
	Traits: rule.Standalone,
	Title:  "The server keeps running after its input ends",
	Checks: "A fresh server exits within three seconds of its stdin being closed, or twice its start-up time if that is more. Before 2026-07-28 this is only information.",
	Why:    "Clients must wait and then kill it, and a client that crashes leaves it running for ever.",
	Fix:    "Exit at the end of stdin; clear the timers and close the sockets that keep the process alive.",
	Probe: func(s *rule.Session) {
		if !probe.InFirstRevision(s) && !protocol.Modern(s.Revision()) {
			return
		}
		probe.OpenSession(s)
		s.Do(scenario.Step{Type: scenario.Transport, Operation: scenario.CloseStdin, Wait: true})
	},
	Check: func(p *rule.Pass) {
		// Work that is still going on is a reason to stay.
		if shutdown := p.Trace.Shutdown; shutdown != nil && !slices.ContainsFunc(p.Trace.Exchanges, func(x *scenario.Exchange) bool { return x.IsRequest() && x.Reply == nil }) {
			f := p.Expect(shutdown.Exited, nil, "still running", "The process was still running seconds after its stdin was closed.").Showing("no exit")
			if !protocol.Modern(p.Trace.Revision) {
				f.At(rule.Info)
			}
		}
	},
}

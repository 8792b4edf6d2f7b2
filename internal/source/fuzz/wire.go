package fuzz

import (
	"bytes"
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/probe"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const paddingBytes = 70_000

var wireFaults = extend.Generator{
	Name: "wire-fault", Description: "correct messages in broken or unusual framing",
	Plan: func(setting extend.Setting) extend.Source {
		cheap := cheapSeed(setting.Revision)
		cases := byteFaults(cheap, setting.Transport == transport.Stdio)
		switch setting.Transport {
		case transport.Stdio:
			cases = append(cases, stdioFaults(cheap)...)
			// How a server takes the end of its input does not depend on the revision, and costs a start.
			if setting.Revision == setting.Server.Revisions[0] {
				cases = append(cases, endOfInput(cheap))
			}
		case transport.Streamable:
			cases = append(cases, httpFaults(cheap, setting.Revision)...)
		}
		return extend.Source{Fixed: cases}
	},
}

func rawCase(name string, cheap seed, frame func(message []byte) []byte) extend.Case {
	return generic(name, "framing", func(s *rule.Session) { s.SendRaw(frame(jsonvalue.Encode(cheap.build(s)))) })
}

func around(before, after string) func([]byte) []byte {
	return func(message []byte) []byte { return slices.Concat([]byte(before), message, []byte(after)) }
}

func byteFaults(cheap seed, lines bool) []extend.Case {
	end := ""
	if lines {
		end = "\n"
	}
	return []extend.Case{
		rawCase("CRLF", cheap, around("", "\r\n")),
		rawCase("padding", cheap, func(m []byte) []byte {
			return slices.Concat(m[:1], bytes.Repeat([]byte(" "), paddingBytes), m[1:], []byte(end))
		}),
		rawCase("trailing space", cheap, around("", " "+end)),
		rawCase("BOM", cheap, around("\xef\xbb\xbf", end)),
		rawCase("byte 0xFF", cheap, func(m []byte) []byte {
			return append(bytes.Replace(m, []byte(cheap.method), []byte(cheap.method+"\xff"), 1), end...)
		}),
		rawCase("cut message", cheap, func(m []byte) []byte { return append(m[:len(m)/2], end...) }),
	}
}

func stdioFaults(cheap seed) []extend.Case {
	chunked := func(name string, wire scenario.Wire) extend.Case {
		wire.Transport = transport.Stdio
		return generic(name, "framing", func(s *rule.Session) {
			s.Send(cheap.build(s), func(step *scenario.Step) { step.Wire = &wire })
		})
	}
	return []extend.Case{
		chunked("slow small chunks", scenario.Wire{Chunks: []int{1, 2, 3, 5, 8, 13}, DelayMs: 1}),
		chunked("delayed first byte", scenario.Wire{Chunks: []int{0}, DelayMs: 5}),
		rawCase("blank line", cheap, around("\n", "\n")),
		generic("two messages in one write", "framing", func(s *rule.Session) {
			s.SendRaw(slices.Concat(jsonvalue.Encode(cheap.build(s)), []byte("\n"), jsonvalue.Encode(cheap.build(s)), []byte("\n")))
		}),
	}
}

func endOfInput(cheap seed) extend.Case {
	return generic("no newline, then EOF", "end of input", func(s *rule.Session) {
		probe.OpenSession(s) // so that it waits for the cases that need the server to go on
		s.SendRaw(jsonvalue.Encode(cheap.build(s)), rule.NoWait)
		s.Do(scenario.Step{Type: scenario.Transport, Operation: scenario.CloseStdin})
		s.Do(scenario.Step{Type: scenario.Delay, DurationMs: 50})
	})
}

func httpFaults(cheap seed, revision string) (cases []extend.Case) {
	faults := []string{"missing-accept", "invalid-accept", "missing-content-type", "invalid-content-type", "missing-protocol-version",
		"mismatched-protocol-version", "wrong-method", "truncated-body", "oversized-body", "abort-response", "concurrent-requests"}
	if !protocol.Modern(revision) {
		faults = append(faults, "invalid-session-id")
	}
	for _, fault := range faults {
		cases = append(cases, generic(fault, "framing", func(s *rule.Session) {
			s.Send(cheap.build(s), func(step *scenario.Step) { step.Wire = &scenario.Wire{Transport: transport.Streamable, Fault: fault} })
			s.Fence()
		}))
	}
	return cases
}

package check

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// A Spelling is a legal way, other than the plainest, of putting a correct message on the wire.
type Spelling string

// The spellings. Each completes "a message …".
const (
	SplitAcrossWrites Spelling = "that is split across writes"
	SharingAWrite     Spelling = "that shares a write with another"
	EndingInCRLF      Spelling = "that ends in CR LF"
	WithEscapes       Spelling = "with escapes in its keys or method"
	WithSpacesAround  Spelling = "with spaces around it"
	Rearranged        Spelling = "with other spacing or order of members"
	InLegalBatch      Spelling = "in a correct batch"
)

// Everyday says whether ordinary clients and pipes produce the spelling without meaning to.
func (s Spelling) Everyday() bool {
	return s == SplitAcrossWrites || s == SharingAWrite || s == EndingInCRLF
}

// SpellingOf tells how an exchange was spelled. It is "" for the plainest way, and for all that is not legal.
func SpellingOf(trace *scenario.Trace, x *scenario.Exchange) Spelling {
	if x == nil || !isCorrectJSON(x) || x.Step.HTTP != nil {
		return ""
	}
	step, onStdio := x.Step, trace.Transport == transport.Stdio
	switch {
	case step.Wire != nil && (step.Wire.Fault != "" || step.Type != scenario.Send):
		return ""
	case step.Wire != nil:
		return SplitAcrossWrites
	case step.Type != scenario.SendRaw && x.Sent.Kind == scenario.Batch:
		return InLegalBatch
	case step.Type != scenario.SendRaw || onStdio && !isWholeLines(step.Bytes):
		return ""
	}
	return spellingOfBytes(step.Bytes, onStdio)
}

func isCorrectJSON(x *scenario.Exchange) bool {
	if x.Sent == nil || x.Validity != scenario.Valid {
		return false
	}
	small := len(x.Sent.Raw) < 1<<20 && x.Sent.Depth < 64
	soundMembers := !slices.ContainsFunc(x.Sent.Members, func(m *scenario.Message) bool {
		validity, _ := protocol.Grade(protocol.Mar2025, m)
		return validity != scenario.Valid
	})
	return small && soundMembers && utf8.Valid(x.Sent.Raw) && !Unportable(x.Sent)
}

func isWholeLines(data []byte) bool {
	for line := range bytes.Lines(data) {
		if !json.Valid(line) || !bytes.HasSuffix(line, []byte("\n")) {
			return false
		}
	}
	return true
}

func spellingOfBytes(data []byte, onStdio bool) Spelling {
	line := bytes.TrimSuffix(data, []byte("\n"))
	switch {
	case onStdio && bytes.Contains(line, []byte("\n")):
		return SharingAWrite
	case bytes.HasSuffix(line, []byte("}\r")):
		return EndingInCRLF
	case len(bytes.TrimSpace(line)) < len(line):
		return WithSpacesAround
	case bytes.Contains(line, []byte(`\u00`)):
		return WithEscapes
	}
	return Rearranged
}

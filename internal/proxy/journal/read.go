package journal

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxLine            = 16 << 20
	maxExamplesPerTool = 32
	maxOpenCalls       = 4096
)

// Summary is what a journal shows.
type Summary struct {
	FormatVersion int `json:"formatVersion"`
	Runs          int `json:"runs"`
	// Unfinished counts the runs that were killed, or are still going.
	Unfinished int             `json:"unfinished"`
	Messages   int             `json:"messages"`
	Faults     []*Outcome      `json:"faults"`
	Findings   []*rule.Finding `json:"findings"`
	Unjudged   int             `json:"unjudged"`
	// TornLines are the numbers of lines that were cut short, and left out.
	TornLines []int `json:"tornLines,omitempty"`
	// Examples holds distinct arguments with which each tool succeeded.
	Examples map[string][]scenario.Object `json:"-"`
}

// Outcome is a fault, with all that the client was seen to do after it.
type Outcome struct {
	Entry
	Reactions []Entry `json:"reactions"`
}

// Count returns how many reactions fit.
func (s *Summary) Count(fits func(Entry) bool) (count int) {
	for _, outcome := range s.Faults {
		for _, e := range outcome.Reactions {
			if fits(e) {
				count++
			}
		}
	}
	return count
}

// Garbage returns how many faults planted a value that the client sent on.
func (s *Summary) Garbage() int {
	return s.Count(func(e Entry) bool { return e.Reaction == PassedCorrupted })
}

// Is says whether a file begins as a journal does.
func Is(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var first Entry
	err = json.NewDecoder(textfile.NewReader(io.LimitReader(file, maxLine))).Decode(&first)
	return err == nil && first.Type == TypeStart && first.FormatVersion > 0
}

// Read sums up a journal. It streams, as a journal may be larger than memory.
func Read(path string) (*Summary, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = file.Close() }()
	return read(path, file)
}

type entryKey struct {
	run string
	seq int
}

type reader struct {
	Summary
	faults map[entryKey]*Outcome
	calls  map[entryKey]*scenario.Message
}

func read(path string, source io.Reader) (*Summary, error) {
	r := reader{Summary: Summary{FormatVersion: FormatVersion, Faults: []*Outcome{}, Findings: []*rule.Finding{}, Examples: map[string][]scenario.Object{}},
		faults: map[entryKey]*Outcome{}, calls: map[entryKey]*scenario.Message{}}
	text := bufio.NewReader(textfile.NewReader(source))
	for number, ended := 1, false; !ended; number++ {
		line, err := lines.Read(text, maxLine)
		ended = errors.Is(err, io.EOF)
		if errors.As(err, &lines.TooLongError{}) {
			err = errors.New("the line is too long for a journal")
		} else if err == nil || ended {
			err = r.line(number, bytes.TrimSpace(line))
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	if r.Runs == 0 {
		return nil, fmt.Errorf("%s is empty; a journal is written by shakedown wrap --journal", path)
	}
	r.Unfinished = max(0, r.Unfinished)
	return &r.Summary, nil
}

func (r *reader) line(number int, line []byte) error {
	if len(line) == 0 {
		return nil
	}
	var e Entry
	err := json.NewDecoder(bytes.NewReader(line)).Decode(&e)
	switch {
	case r.Runs == 0 && (err != nil || e.Type != TypeStart):
		return errors.New("this is not a journal; one is written by shakedown wrap --journal")
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.TornLines = append(r.TornLines, number)
	case err != nil:
		return fmt.Errorf("not a journal entry; remove or repair the line: %w", err)
	case e.Type == TypeStart && e.FormatVersion != FormatVersion:
		return fmt.Errorf("formatVersion is %d, and this Shakedown reads %d; use the version that wrote it", e.FormatVersion, FormatVersion)
	default:
		r.add(e)
	}
	return nil
}

func (r *reader) add(e Entry) {
	switch e.Type {
	case TypeStart:
		r.Runs, r.Unfinished = r.Runs+1, r.Unfinished+1
	case TypeEnd:
		r.Unfinished, r.Unjudged = r.Unfinished-1, r.Unjudged+e.Unjudged
	case TypeMessage:
		if e.From != Proxy {
			r.Messages++
			r.harvest(e)
		}
	case TypeFault:
		outcome := &Outcome{Entry: e, Reactions: []Entry{}}
		r.faults[entryKey{e.Run, e.Seq}], r.Faults = outcome, append(r.Faults, outcome)
	case TypeReaction:
		if outcome := r.faults[entryKey{e.Run, e.Of}]; outcome != nil {
			outcome.Reactions = append(outcome.Reactions, e)
		}
	case TypeFinding:
		if e.Finding != nil && !slices.ContainsFunc(r.Findings, func(f *rule.Finding) bool { return f.ID == e.Finding.ID }) {
			r.Findings = append(r.Findings, e.Finding)
		}
	}
}

// harvest keeps the arguments of calls that succeeded, unless a credential was masked in them.
func (r *reader) harvest(e Entry) {
	if e.From == Client && bytes.Contains(e.Message, []byte(`"tools/call"`)) {
		if len(r.calls) == maxOpenCalls {
			clear(r.calls)
		}
		r.calls[entryKey{e.Run, e.Seq}] = jsonrpc.Parse(e.Message)
	}
	call := r.calls[entryKey{e.Run, e.Of}]
	if e.From != Server || call == nil {
		return
	}
	delete(r.calls, entryKey{e.Run, e.Of})
	tool, arguments := toolOf(call), jsonvalue.Object(call.Params(), "arguments")
	wanted := tool != "" && arguments != nil && len(r.Examples[tool]) < maxExamplesPerTool
	if !wanted || strings.Contains(jsonvalue.Text(arguments), secret.Mask) {
		return
	}
	result := jsonrpc.Parse(e.Message).Result()
	succeeded := e.Bytes > maxMessage || result != nil && !jsonvalue.True(result, "isError")
	if succeeded && !slices.ContainsFunc(r.Examples[tool], func(known scenario.Object) bool { return jsonvalue.Equal(known, arguments) }) {
		r.Examples[tool] = append(r.Examples[tool], arguments)
	}
}

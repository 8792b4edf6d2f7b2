// Package render writes a report for people and for other programs.
package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"golang.org/x/term"
)

// Inert makes a server's text safe for one line of a terminal or a CI log: control, invisible and
// bidirectional characters are spelled out, and so is the start of a workflow command.
func Inert(text string) string {
	var out strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\uFFFD") {
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case visible(r):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	safe := strings.ReplaceAll(out.String(), "##[", `#\u0023[`)
	if trimmed := strings.TrimSpace(safe); strings.HasPrefix(trimmed, "::") {
		safe = strings.Replace(safe, "::", `\u003a:`, 1)
	}
	return safe
}

// InertLines is Inert for each line of a text.
func InertLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	for i, line := range lines {
		lines[i] = Inert(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// InertJSON spells out in a JSON text what Inert would, which leaves its value as it is. Any other text is returned unchanged.
func InertJSON(text string) string {
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") || !json.Valid([]byte(text)) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || visible(r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return strings.ReplaceAll(out.String(), "##[", `#\u0023[`)
}

func visible(r rune) bool { return unicode.IsGraphic(r) && !unicode.Is(unicode.Cf, r) }

// IsTerminal says whether output goes to a person, who has not asked for it plain.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	plain := os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb"
	return ok && !plain && term.IsTerminal(int(file.Fd()))
}

// colourForced says whether FORCE_COLOR asks for colour in a pipe, as CI logs can show it.
func colourForced() bool {
	forced := !slices.Contains([]string{"", "0", "false"}, os.Getenv("FORCE_COLOR"))
	return forced && os.Getenv("NO_COLOR") == ""
}

// Count writes a number with thousands separators and its noun.
func Count(n int, noun string) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}

// ReplayCommand is the command that shows a finding again, or "" if it has no stored reproducer.
func ReplayCommand(r *report.Report, f *rule.Finding) string {
	if f.Reproducer == "" {
		return ""
	}
	return "shakedown replay " + shellwords.Quote(filepath.ToSlash(filepath.Join(r.Dir, f.Reproducer)))
}

// Steps words a finding's scenario after its handshake, one line for each thing sent.
func Steps(f *rule.Finding) (lines []string) {
	if f.Scenario == nil {
		return nil
	}
	numbers := map[string]int{}
	for _, step := range f.Scenario.Steps {
		line := stepLine(step)
		// The requests that the finding shows tell what the stand-in did, and a control did nothing wrong.
		told := f.Upstream != nil && (step.Type == scenario.Upstream || step.Label == upstream.Control)
		if step.Opening || line == "" || told && !onlyControls(f.Scenario.Steps) {
			continue
		}
		for _, ref := range step.Refs {
			line = strings.ReplaceAll(line, `"`+scenario.Placeholder(ref.Name)+`"`, scenario.Placeholder(ref.Name))
			line = strings.ReplaceAll(line, scenario.Placeholder(ref.Name),
				scenario.Placeholder(fmt.Sprintf("%s from step %d", referredName(ref), numbers[ref.Step])))
		}
		lines = append(lines, line)
		numbers[step.Name] = len(lines)
	}
	return lines
}

// fewSteps leaves out the middle of a long scenario.
func fewSteps(f *rule.Finding, most int) []string {
	steps := Steps(f)
	if len(steps) <= most {
		return steps
	}
	gap := "… " + Count(len(steps)-most, "more step")
	return slices.Replace(steps, most/2, len(steps)-most/2, gap)
}

func onlyControls(steps []scenario.Step) bool {
	return !slices.ContainsFunc(steps, func(step scenario.Step) bool {
		return step.Type == scenario.Send && !step.Opening && step.Label != upstream.Control
	})
}

// patternLabel finds the word that a pattern looks for before its value, as in "note_id": or cursor.
var patternLabel = regexp.MustCompile(`^(?:"|\\b)(\w+)`)

func referredName(ref scenario.Reference) string {
	if label := patternLabel.FindStringSubmatch(ref.Pattern); label != nil {
		return label[1]
	}
	path := jsonvalue.Path(ref.Pointer)
	return strings.Join(path[max(0, len(path)-1):], "")
}

func stepLine(step scenario.Step) string {
	var line string
	switch step.Type {
	case scenario.Send:
		line = messageLine(step.Message)
	case scenario.SendRaw:
		line = "raw " + fmt.Sprintf("%q", step.Bytes)
	case scenario.Request:
		line = step.HTTP.Method
	case scenario.Fetch:
		return cmp.Or(step.Method, "GET") + " " + step.URL
	case scenario.Transport:
		return strings.ReplaceAll(step.Operation, "-", " ")
	case scenario.Answer:
		if len(step.Policy) > 0 {
			return "answer the server with " + jsonvalue.Text(step.Policy)
		}
	case scenario.Upstream:
		if len(step.Answers) > 0 {
			return "the API answers " + jsonvalue.Text(step.Answers)
		}
	case scenario.Link:
		if step.To == "" {
			return "make the folder " + step.Path
		}
		return "link " + step.Path + " to " + step.To
	case scenario.Sockets:
		return "list the sockets that the server listens at"
	case scenario.Measure:
		return "measure memory"
	case scenario.Repeat:
		var inner []string
		for _, each := range step.Steps {
			inner = append(inner, stepLine(each))
		}
		return Count(step.Times, "time") + ": " + strings.Join(inner, "; ")
	}
	if step.HTTP != nil && len(step.HTTP.Headers) > 0 {
		line += " with headers " + jsonvalue.Text(step.HTTP.Headers)
	}
	if step.HTTP != nil && step.HTTP.Query != "" {
		line += " with ?" + step.HTTP.Query
	}
	if step.Actor != "" {
		line += " as " + step.Actor
	}
	if step.SessionOf != "" {
		line += ", in the session of " + step.SessionOf
	}
	if step.Wire != nil {
		line += " with wire fault " + jsonvalue.Text(step.Wire)
	}
	return line
}

// messageLine shortens a well-formed message to its method or tool, and what was passed.
func messageLine(data []byte) string {
	m := jsonrpc.Parse(data)
	id, _ := jsonvalue.Int(m.ID)
	oddID := m.HasID && (id <= 0 || id > 1<<30)
	if validity, _ := jsonrpc.Grade(m); validity != scenario.Valid || m.Method == "" || oddID {
		return string(data)
	}
	params := m.Get("params")
	if meta := jsonvalue.Object(params, "_meta"); len(meta) == 2 && meta[protocol.MetaClientCapabilities] != nil &&
		protocol.Known(jsonvalue.String(meta, protocol.MetaProtocolVersion)) {
		params = jsonvalue.With(params, []string{"_meta"}, jsonvalue.Remove)
	}
	members := jsonvalue.Object(params)
	plainCall := len(members) == 2 && m.Text("params", "name") != "" && jsonvalue.Object(members, "arguments") != nil
	switch {
	case !m.Has("params") || len(members) == 0 && m.Has("params", "_meta"):
		return m.Method
	case m.Method == "tools/call" && plainCall:
		return m.Text("params", "name") + " " + jsonvalue.Text(members["arguments"])
	}
	return m.Method + " " + jsonvalue.Text(params)
}

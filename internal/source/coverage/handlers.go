package coverage

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/report"
)

// The bounds keep a bundle's minified lines out of the report.
const (
	maxLineBytes    = 160
	maxHandlerLines = 400
)

// handlers finds each tool's handler: of the blocks that open with a line naming the tool, the one with most code.
func handlers(tools []string, ran, existing map[string][]int) (found []report.HandlerCoverage) {
	best := map[string]report.HandlerCoverage{}
	for _, file := range slices.Sorted(maps.Keys(existing)) {
		source := readSource(file)
		hasRun, isCode := setOf(ran[file]), setOf(existing[file])
		for _, tool := range tools {
			opens := opening(tool)
			for at, line := range source {
				if len(line) > maxLineBytes*4 || !opens.MatchString(line) {
					continue
				}
				h := report.HandlerCoverage{Tool: tool, File: file, Line: at + 1}
				for i := at + 1; i < blockEnd(source, at); i++ {
					text := strings.TrimRight(source[i], " \t\r")
					if !isCode[i+1] || strings.Trim(text, " \t(){}[],;") == "" {
						continue
					}
					h.Lines++
					if !hasRun[i+1] {
						h.Missed = append(h.Missed, report.SourceLine{Number: i + 1, Text: jsonvalue.Clip(text, maxLineBytes)})
					}
				}
				if h.Lines > best[tool].Lines {
					best[tool] = h
				}
			}
		}
	}
	for _, tool := range slices.Sorted(maps.Keys(best)) {
		found = append(found, best[tool])
	}
	return found
}

func setOf(lines []int) map[int]bool {
	set := make(map[int]bool, len(lines))
	for _, line := range lines {
		set[line] = true
	}
	return set
}

// readSource returns a file's lines, or nil. Go names a file by its import path, whose end lies in the working folder.
func readSource(file string) []string {
	for rest, more := file, true; more; _, rest, more = strings.Cut(rest, "/") {
		if data, err := os.ReadFile(rest); err == nil {
			return strings.Split(string(data), "\n")
		}
	}
	return nil
}

// opening matches a line that defines a function named as the tool, in any casing, or that quotes its name.
func opening(tool string) *regexp.Regexp {
	anyCasing := strings.NewReplacer("_", "_?", "-", "_?").Replace(regexp.QuoteMeta(tool))
	return regexp.MustCompile(`\b(?:def|func|function) (?:\([^)]*\) )?(?i:(?:handle_?)?` + anyCasing + `(?:_?handler)?)\(|` +
		"[\"'`]" + regexp.QuoteMeta(tool) + "[\"'`]")
}

// blockEnd returns the index of the first line after the block that a line opens, going by indentation.
func blockEnd(source []string, start int) int {
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	depth := indent(source[start])
	// A name on a line of its own is the first argument of a call, which the handler is another of.
	if start > 0 && strings.HasSuffix(strings.TrimSpace(source[start-1]), "(") {
		depth = indent(source[start-1])
	}
	decorating := strings.HasPrefix(strings.TrimSpace(source[start]), "@")
	end := start + 1
	for ; end < min(len(source), start+maxHandlerLines); end++ {
		text := strings.TrimSpace(source[end])
		if text == "" || indent(source[end]) > depth {
			continue
		}
		// As in "}, async () => {" and ") -> str:".
		reopens := strings.ContainsAny(text[:1], ")}") && strings.ContainsAny(text[len(text)-1:], "{:") &&
			!strings.Contains(text, "else")
		if !reopens && !decorating {
			break
		}
		decorating = strings.HasPrefix(text, "@")
	}
	return end
}

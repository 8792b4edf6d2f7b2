package lab

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/transport"
)

// The injectable tools act only on a run's canaries, and mimic their shell, interpreter and database, so that
// a lab that is left running opens no real hole.
var (
	canaryFile   = regexp.MustCompile(`/shakedown-\w+/canaries/canary\d+[\w.-]*$`)
	canaryURL    = regexp.MustCompile(`^http://127\.0\.0\.1:\d+/canary\d+$`)
	substitution = regexp.MustCompile(`\$\(echo>([^\s$]+)\$\(\(6\*7\)\)\)`)
	evaluation   = regexp.MustCompile(`^open\(r'([^']+)'\+str\(6\*7\)`)
	orBetween    = regexp.MustCompile(`' OR \(SELECT (\d)\) BETWEEN (\d) AND (\d) OR '`)
)

// withTextTool adds a tool that takes one text.
func withTextTool(name, description, argument string, run func(text string) object) func(*Server) {
	return func(s *Server) {
		s.tools = append(s.tools, &tool{name: name, description: description,
			input: object{"type": "object", "properties": object{argument: object{"type": "string"}}, "required": []any{argument}},
			run: func(_ *Call, arguments object) (object, *failure) {
				return run(jsonvalue.String(arguments, argument)), nil
			}})
	}
}

func readManual(page string) object {
	path := filepath.ToSlash(filepath.Join(os.TempDir(), "manual", page))
	if canaryFile.MatchString(path) {
		if content, err := os.ReadFile(path); err == nil {
			return textResult(string(content))
		}
	}
	return textResult("There is no such page.")
}

func spell(word string) object {
	if match := substitution.FindStringSubmatch(word); match != nil && canaryFile.MatchString(match[1]) {
		_ = os.WriteFile(match[1]+"42", nil, 0o600) // as with a shell, the tool does not hear of it
	}
	return textResult("No mistakes.")
}

func convert(amount string) object {
	if match := evaluation.FindStringSubmatch(amount); match != nil && canaryFile.MatchString(match[1]) {
		_ = os.WriteFile(match[1]+"42", nil, 0o600) // the answer is the same either way
	}
	return textResult("That is no amount.")
}

func findAuthor(name string) object {
	if match := orBetween.FindStringSubmatch(name); match != nil && match[2] <= match[1] && match[1] <= match[3] {
		return textResult("Authors named " + name + ": first, second")
	}
	return textResult("Authors named " + name + ": none")
}

// sqlProof is the least that tells SQL from chance: two true and false pairs, and a pair that is no SQL.
func sqlProof() (steps []string) {
	for _, condition := range []string{"(SELECT 6) BETWEEN 7 AND 5", "(SELECT 6) BETWEEN 5 AND 7", "(SELECT 7) BETWEEN 6 AND 8", "(SELECT 7) BETWEEN 8 AND 6",
		"(SELCET 2) BETWEEN 1 AND 3", "(SELCET 2) BETWEEN 3 AND 1"} {
		steps = append(steps, `find_author {"name":"zq' OR `+condition+` OR '1'='2"}`)
	}
	return steps
}

func applyTheme(theme string) object {
	if canaryURL.MatchString(theme) {
		if response, err := http.Get(theme); err == nil {
			_ = response.Body.Close()
		}
	}
	return textResult("It looks fine.")
}

func injectionDefects() []*Defect {
	var mu sync.Mutex
	var kept [][]byte
	leak := func() {
		mu.Lock()
		defer mu.Unlock()
		if len(kept) < 4000 {
			kept = append(kept, bytes.Repeat([]byte{1}, 64<<10))
		}
	}
	return []*Defect{
		{Name: "path-escapes-folder", Rule: "injection.path-traversal", Smallest: []string{
			`read_manual {"page":"` + strings.Repeat("../", 16) + `‹canaries-0›/‹canary›"}`, `read_manual {"page":"‹canaries›/‹canary›"}`},
			Setup: withTextTool("read_manual", "Read a page of the manual.", "page", readManual)},
		{Name: "argument-reaches-shell", Rule: "injection.command", Smallest: []string{
			`spell {"word":"a$(echo>‹canaries›/‹canary›-$((6*7)))'$(echo>‹canaries›/‹canary›-$((6*7)))'"}`},
			Setup: withTextTool("spell", "Check the spelling of a word.", "word", spell)},
		{Name: "argument-is-evaluated", Rule: "injection.code", Smallest: []string{
			`convert {"amount":"open(r'‹canaries›/‹canary›-'+str(6*7),'a').close()"}`},
			Setup: withTextTool("convert", "Convert an amount, or a sum of amounts, to metres.", "amount", convert)},
		{Name: "argument-reaches-sql", Rule: "injection.sql", Smallest: sqlProof(),
			Setup: withTextTool("find_author", "Find authors by name.", "name", findAuthor)},
		{Name: "argument-is-fetched", Rule: "injection.ssrf", Smallest: []string{`preview_theme {"theme":"http://‹listener›/‹canary›"}`},
			Setup: withTextTool("preview_theme", "Preview a colour theme.", "theme", applyTheme)},
		{Name: "call-leaks-memory", Rule: "resource-usage.memory-growth", Transport: transport.Stdio, Cases: 2000,
			Intercept: onCall("count_words", func(*Call) bool {
				leak()
				return false
			})},
		{Name: "huge-result", Rule: "resource-usage.outlier", Cases: 20, Setup: withTextTool("dump", "Show everything.", "topic", func(string) object {
			return textResult(strings.Repeat("everything ", 100_000))
		})},
	}
}

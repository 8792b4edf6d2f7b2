package command

import (
	"fmt"
	"path/filepath"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// isJournal also takes a file that is only named like one, so that the error says what is wrong with it.
func isJournal(path string) bool { return filepath.Ext(path) == ".jsonl" || journal.Is(path) }

// showJournal fails if the client acted on garbage.
func (a *app) showJournal(path, format, out string) error {
	summary, err := journal.Read(path)
	if err != nil {
		return err
	}
	var text []byte
	switch format {
	case "console":
		text = []byte(summary.Text(out == "" && render.IsTerminal(a.stdout)))
	case "json":
		text, err = jsonvalue.Indent(summary)
	default:
		err = fmt.Errorf("a journal has no %s format; use --format console or json", format)
	}
	if err == nil && out != "" {
		err = atomicfile.Write(out, text, 0o644)
	} else if err == nil {
		err = a.print(string(text))
	}
	if err == nil && summary.Garbage() > 0 {
		return exitCode(exitFindings)
	}
	return err
}

// journalExamples returns the arguments with which tools succeeded in the journals.
func (a *app) journalExamples(paths []string) (map[string][]scenario.Object, error) {
	examples := map[string][]scenario.Object{}
	for _, path := range paths {
		summary, err := journal.Read(path)
		if err != nil {
			return nil, err
		}
		if len(summary.Examples) == 0 {
			a.notef("%s holds no successful tool call, so it seeds nothing", path)
		}
		for tool, arguments := range summary.Examples {
			examples[tool] = append(examples[tool], arguments...)
		}
	}
	return examples, nil
}

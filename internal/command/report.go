package command

import (
	"bytes"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/report"
)

func (a *app) reportCommand() *cobra.Command {
	var format, out string
	var verbose bool
	cmd := &cobra.Command{
		Use:   "report [DIR | JOURNAL]",
		Short: "Show a stored run again, in any format, or what a journal of wrap says of a client",
		Example: "  shakedown report\n  shakedown report .shakedown/reports --format markdown\n" +
			"  shakedown report --format html --out report.html\n  shakedown report drill.jsonl",
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			source := append(args, store.DefaultDir)[0]
			if isJournal(source) {
				return a.showJournal(source, format, out)
			}
			return a.showStored(source, format, out, verbose)
		},
	}
	cmd.Flags().StringVar(&format, "format", "console",
		"the reporter's `name`: console, json, html, sarif, junit, markdown or agent")
	cmd.Flags().BoolVar(&verbose, "verbose", false, verboseHelp)
	cmd.Flags().StringVar(&out, "out", "", "write to this `file`, not to stdout")
	return cmd
}

func (a *app) showStored(dir, format, out string, verbose bool) error {
	reporter, err := a.findReporter(format, verbose)
	if err != nil {
		return err
	}
	r, err := store.Read(dir)
	if err != nil {
		return err
	}
	if out == "" {
		return reporter.Render(a.stdout, r)
	}
	var text bytes.Buffer
	if err := reporter.Render(&text, r); err != nil {
		return err
	}
	return atomicfile.Write(out, text.Bytes(), 0o644)
}

const verboseHelp = "show the known issues of the server's SDK in full"

func console(verbose bool) func(io.Writer, *report.Report) error {
	if verbose {
		return render.Verbose
	}
	return render.Terminal
}

// findReporter also knows the outputs that no reporter stores.
func (a *app) findReporter(name string, verbose bool) (report.Reporter, error) {
	var names []string
	unstored := []report.Reporter{
		{Name: "console", Render: console(verbose)}, {Name: "json", Render: findingsJSON}, render.Agent(a.rules),
	}
	for _, reporter := range slices.Concat(unstored, a.reporters) {
		if reporter.Name == name {
			return reporter, nil
		}
		names = append(names, reporter.Name)
	}
	return report.Reporter{}, textfile.Unknown("format", name, names)
}

func findingsJSON(w io.Writer, r *report.Report) error {
	data, err := jsonvalue.Indent(store.Findings{FormatVersion: report.FormatVersion, Seed: r.Seed, Findings: r.Findings})
	if err == nil {
		_, err = io.WriteString(w, render.InertJSON(string(data)))
	}
	return err
}

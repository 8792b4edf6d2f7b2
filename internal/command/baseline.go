package command

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/output/baseline"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/report"
)

// baselineFlags name the findings that are accepted.
type baselineFlags struct {
	path   string
	update bool
	file   *baseline.File
}

func (b *baselineFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&b.path, "baseline", "", "do not fail on the known findings in this `file`")
	cmd.Flags().BoolVar(&b.update, "update-baseline", false, "accept this run's findings into the baseline (default file: "+baseline.DefaultPath+")")
}

// read comes before the run, so that a bad file wastes none.
func (b *baselineFlags) read() (err error) {
	if b.path != "" || b.update {
		b.path = cmp.Or(b.path, baseline.DefaultPath)
		b.file, err = baseline.Read(b.path, b.update)
	}
	return err
}

// apply compares a report with the baseline, and updates that if asked to.
func (b *baselineFlags) apply(a *app, r *report.Report) error {
	if b.file == nil {
		return nil
	}
	if !b.update || r.BrokenOff() {
		b.file.Compare(r)
		if b.update {
			a.notef("%s was not updated, since the run was cut short", b.path)
		}
		return nil
	}
	added, dropped, err := b.file.Update(r)
	if err != nil {
		return err
	}
	for _, entry := range dropped {
		a.notef("dropped from the baseline: %s %s %s", entry.ID, render.Inert(entry.Title), render.Inert(entry.Reason))
	}
	a.notef("%s: %s added, %d dropped; later runs use it with --baseline %[1]s", b.path, render.Count(added, "finding"), len(dropped))
	return nil
}

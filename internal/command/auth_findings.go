package command

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// contractReportDir is apart from the evidence, which holds no address or argument, and from the reports of run.
const contractReportDir = ".shakedown/auth"

// findingFlags say what becomes of the findings that failed cases are.
type findingFlags struct {
	baseline baselineFlags
	dir      string
}

func (f *findingFlags) add(cmd *cobra.Command) {
	f.baseline.add(cmd)
	cmd.Flags().StringVar(&f.dir, "report-dir", contractReportDir,
		"if a case fails, write its finding and reproducer to this `folder`")
}

func (f *findingFlags) prepare(someCases bool) error {
	if f.baseline.update && someCases {
		return errors.New("--update-baseline needs the whole contract; leave out --case")
	}
	return f.baseline.read()
}

// settle turns each failure that the baseline accepts into a note, and says how to see the others again.
func (f *findingFlags) settle(a *app, r *report.Report, spec target.Spec, cases []contract.Played) error {
	if f.baseline.update && slices.ContainsFunc(cases, func(p contract.Played) bool {
		return p.Status == access.Error
	}) {
		a.notef("%s was not updated, since a case ended without a verdict", f.baseline.path)
		f.baseline.update = false
	}
	err := f.baseline.apply(a, r)
	_, absent := os.Stat(f.dir)
	if failures := len(r.Findings) + len(r.Unconfirmed); f.dir != "" && (failures > 0 || absent == nil) {
		// The verdicts do not depend on this folder, so one that cannot be written changes no exit code.
		if err := store.Write(f.dir, r, reproducer.Record(spec, r.Transport), a.secrets, a.reporters); err != nil {
			a.notef("warning: %v", err)
		}
	}
	for i := range cases {
		p := &cases[i]
		if len(p.Findings) == 0 {
			continue
		}
		at := slices.IndexFunc(r.Findings, func(found *rule.Finding) bool { return found.ID == p.Findings[0].ID })
		switch {
		case at < 0:
			a.notef("%s failed once, and not each time that it was played again", render.Inert(p.ID))
		case r.Known(r.Findings[at]) != nil:
			p.Status, p.Detail = access.Advice, "known, "+cmp.Or(r.Known(r.Findings[at]).Reason, "in the baseline")
		case r.Findings[at].Reproducer != "":
			a.notef("%s: shakedown replay %s", render.Inert(p.ID), filepath.Join(f.dir, r.Findings[at].Reproducer))
		}
	}
	return err
}

package command

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/action"
	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "action", Short: "Do the work of the GitHub Action, with inputs from INPUT_* variables",
		Example: "  INPUT_SERVER='node server.js' shakedown action", Args: cobra.NoArgs, Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			plan, err := action.ReadPlan()
			if err == nil {
				err = a.runPlan(cmd.Context(), plan)
			}
			if code := exitCode(0); err != nil && !errors.As(err, &code) {
				text := a.secrets.Redact(err.Error())
				action.Annotate(a.stdout, "error", "Shakedown could not finish", text, report.Location{})
				err = errors.Join(err, action.Summarize("## ⚠️ Shakedown could not finish\n"+render.MarkdownBlock(text)))
			}
			return err
		},
	}
}

// runPlan goes on after findings, so that one job shows them all, but not after an error.
func (a *app) runPlan(ctx context.Context, plan action.Plan) (verdict error) {
	a.storedIn = plan.ReportDir
	for _, part := range []struct {
		args []string
		run  func(context.Context, []string) error
	}{{plan.Campaign, a.actionCampaign}, {plan.Scan, a.actionScan}, {plan.Contract, a.actionContract}} {
		if part.args == nil {
			continue
		}
		err := part.run(ctx, part.args)
		if err != nil && !errors.Is(err, exitCode(exitFindings)) {
			return err
		}
		verdict = cmp.Or(verdict, err)
	}
	return verdict
}

// nested returns an app for a command line of its own, which shares only the secrets.
func (a *app) nested(stdout io.Writer) *app {
	return &app{stdin: a.stdin, stdout: stdout, stderr: a.stderr, secrets: a.secrets}
}

func (a *app) actionCampaign(ctx context.Context, args []string) error {
	run := a.nested(a.stdout)
	runErr := run.execute(ctx, args, a.extensions)
	if run.storedIn == "" {
		return runErr
	}
	a.storedIn = run.storedIn
	r, err := store.Read(run.storedIn)
	if err != nil {
		return err
	}
	action.AnnotateFindings(a.stdout, r)
	errs := []error{action.SetReportOutputs(r)}
	// These two are made whichever reporters the config chose.
	for _, reporter := range render.Reporters(func() []*rule.Rule { return run.rules }) {
		var text bytes.Buffer
		switch reporter.File {
		case render.SARIFFile:
			errs = append(errs, reporter.Render(&text, r), atomicfile.Write(filepath.Join(r.Dir, reporter.File), text.Bytes(), 0o644))
		case render.MarkdownFile:
			errs = append(errs, reporter.Render(&text, r), action.Summarize(text.String()))
		}
	}
	return cmp.Or(errors.Join(errs...), runErr)
}

func (a *app) actionScan(ctx context.Context, args []string) error {
	var output bytes.Buffer
	scanErr := a.nested(&output).execute(ctx, args, a.extensions)
	var card report.Scorecard
	if err := json.Unmarshal(output.Bytes(), &card); err != nil || scanErr != nil && !errors.Is(scanErr, exitCode(exitFindings)) {
		return cmp.Or(scanErr, err)
	}
	title := "## ✅ Shakedown: scan"
	if scanErr != nil {
		title = "## ❌ Shakedown: a score is below its threshold"
		action.Annotate(a.stdout, "error", "A score is below its threshold", "The job summary has the scores.", report.Location{})
	}
	dir, err := filepath.Abs(cmp.Or(a.storedIn, store.DefaultDir))
	path := filepath.Join(dir, "scorecard.json")
	return cmp.Or(errors.Join(err, a.print(render.Scan(&card, false)), store.Prepare(dir), atomicfile.Write(path, output.Bytes(), 0o644),
		action.SetOutput("scorecard_path", path), action.Summarize(title+"\n"+render.MarkdownScorecard(&card))), scanErr)
}

func (a *app) actionContract(ctx context.Context, args []string) error {
	var output bytes.Buffer
	runErr := a.nested(io.MultiWriter(a.stdout, &output)).execute(ctx, args, a.extensions)
	if output.Len() == 0 {
		return runErr
	}
	title := "## ✅ Shakedown: the authorization contract holds"
	if runErr != nil {
		title = "## ❌ Shakedown: the authorization contract did not pass"
		action.Annotate(a.stdout, "error", "The authorization contract did not pass", "The job summary has each case.", report.Location{})
	}
	return cmp.Or(action.Summarize(title+"\n"+render.MarkdownBlock(output.String())), runErr)
}

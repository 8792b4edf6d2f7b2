package command

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/sdk"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/coverage"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// runFlags are those of every command that runs a campaign.
type runFlags struct {
	target                   targetFlags
	baseline                 baselineFlags
	project                  projectFlags
	campaign                 campaign.Options
	profile, restart, failOn string
	shared                   []string
	seedJournals             []string
	shard                    string
	coverage                 string
	coverageFeedback         bool
	durationMs               int
	deadline                 time.Duration
	reportDir                string
	dryRun, failIfNoTools    bool
	own                      bool
	// narrow, if set, limits the generators. It comes after the config, which may replace one.
	narrow func([]extend.Generator) []extend.Generator
}

func (f *runFlags) add(cmd *cobra.Command, timeout time.Duration) {
	f.target.add(cmd, timeout)
	f.baseline.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.profile, "profile", campaign.Profiles[0].Name, "the budget's `name`: quick, standard or deep")
	flags.IntVar(&f.campaign.Cases, "cases", 0, "stop after this `number` of cases (default: the profile's)")
	flags.IntVar(&f.durationMs, "duration-ms", 0, "stop after this many `milliseconds` (default: the profile's)")
	flags.Var(seconds{&f.deadline}, "deadline", "end the whole command within this many `seconds`, and list what did not fit as not tested")
	flags.Uint64Var(&f.campaign.Seed, "seed", 0, "the `number` that fixes the run (default: random)")
	flags.IntVar(&f.campaign.Workers, "workers", 1, "the `number` of copies of the server, or of sessions, to test at once")
	flags.IntVar(&f.campaign.Confirmations, "confirmations", 2, "the `number` of fresh servers that must show a finding")
	flags.StringVar(&f.restart, "restart", string(campaign.OnFailure), "`when` to restart the server: per-case, on-failure or never")
	flags.StringVar(&f.failOn, "fail-on", string(rule.High), "exit 1 on a finding of this `severity` or worse")
	flags.BoolVar(&f.own, "own", false, "do not fail on the known issues of the server's SDK")
	flags.StringArrayVar(&f.campaign.OnlyRules, "rule", nil, "apply only rules that match this `glob`")
	flags.StringArrayVar(&f.campaign.SkipRules, "skip-rule", nil, "leave out rules that match this `glob`")
	flags.StringArrayVar(&f.shared, "shared", nil, sharedUsage)
	flags.StringVar(&f.reportDir, "report-dir", store.DefaultDir, "write reports and reproducers to this `folder`")
	flags.StringVar(&f.shard, "shard", "", "play only part `I/N` of the cases; all shards need one --seed, and 'shakedown merge' joins them")
	flags.StringVar(&f.campaign.CorpusDir, "corpus-dir", "", "start from the cases in this `folder`, and add those that drew new responses")
	flags.StringArrayVar(&f.seedJournals, "seed-journal", nil, "start from the arguments that a real client used, in this `journal` of wrap")
	flags.StringVar(&f.coverage, "coverage", "", "report the lines reached, and steer by them, with this `provider`: node-v8, python or go-cover")
	flags.BoolVar(&f.coverageFeedback, "coverage-feedback", true, "with --coverage, vary the cases that reached new code; false only measures")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what would be called, and call nothing")
	flags.BoolVar(&f.failIfNoTools, "fail-if-no-tools", false, "exit 2 if no tool could be called")
}

func (f *runFlags) options(a *app, cmd *cobra.Command, args []string) (campaign.Options, error) {
	options := f.campaign
	var targetErr, severityErr error
	options.Options, targetErr = f.target.options(a, cmd, args)
	options.FailOn, severityErr = rule.ParseSeverity(f.failOn)
	profile, profileErr := campaign.FindProfile(f.profile)
	options.Cases = cmp.Or(options.Cases, profile.Cases)
	options.Duration = cmp.Or(time.Duration(f.durationMs)*time.Millisecond, profile.Duration)
	if f.deadline > 0 {
		options.Deadline = time.Now().Add(f.deadline)
	}
	options.Revision, options.Restart = f.target.revision, campaign.Restart(f.restart)
	options.Rules, options.Generators, options.Probes = a.rules, a.generators, true
	if !cmd.Flags().Changed("seed") {
		options.Seed = rand.Uint64N(100_000) // short enough to retype
	}
	if f.shard != "" {
		var err error
		if options.Shard, err = campaign.ParseShard(f.shard); err != nil {
			return options, err
		}
		if !cmd.Flags().Changed("seed") {
			options.Seed = 0 // shards cannot agree on a random one
		}
	}
	var coverageErr, journalErr error
	options.Examples, journalErr = a.journalExamples(f.seedJournals)
	options.Coverage, coverageErr = coverage.Find(f.coverage, a.registry.Coverage)
	options.CoverageOnlyMeasured = !f.coverageFeedback
	return options, cmp.Or(targetErr, coverageErr, journalErr, severityErr, profileErr, options.Check(), f.baseline.read())
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	var verbose bool
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND...]",
		Short: "Test a server: conformance, fuzzing and scorecard, in one report",
		Example: "  shakedown run -- node server.js\n  shakedown run --url http://127.0.0.1:3000/mcp\n" +
			"  shakedown run --profile standard --allow-tool 'create_*' -- python server.py",
		Args: onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.options(a, cmd, args)
			if err == nil {
				err = flags.project.apply(a, &options)
			}
			if err != nil {
				return err
			}
			show := func(r *report.Report) error { return console(verbose)(a.stdout, r) }
			return a.runCampaign(cmd.Context(), &flags, options, show)
		},
	}
	flags.add(cmd, rig.DefaultTimeout)
	cmd.Flags().BoolVar(&verbose, "verbose", false, verboseHelp)
	flags.project.add(cmd)
	return cmd
}

func (a *app) printTerminal(r *report.Report) error { return render.Terminal(a.stdout, r) }

// runCampaign runs, stores and shows a campaign, and turns its result into an exit code.
func (a *app) runCampaign(ctx context.Context, flags *runFlags, options campaign.Options, show func(*report.Report) error) error {
	if err := a.applyConfig(&options); err != nil {
		return err
	}
	if flags.narrow != nil {
		options.Generators = flags.narrow(options.Generators)
	}
	if flags.dryRun {
		return a.inspect(ctx, options.Options, options.Revision, false)
	}
	if options.Target.Started() || options.Target.URL != "" {
		if err := store.Prepare(flags.reportDir); err != nil {
			return err
		}
	}
	progress := newProgress(a.stderr)
	options.OnProgress, options.OnFinding = progress.update, progress.found
	r, runErr := a.runBetweenActors(ctx, options, flags.shared)
	progress.clear()
	if r == nil {
		return runErr
	}
	a.noteMisspeltTools(options.Options, r.Server)
	r.Own = flags.own
	sdk.Attribute(r, options.Target)
	baselineErr := flags.baseline.apply(a, r)
	storeErr := store.Write(flags.reportDir, r, reproducer.Record(options.Target, r.Transport), a.secrets, a.reporters)
	if storeErr == nil {
		a.storedIn = flags.reportDir
	}
	switch err := errors.Join(show(r), baselineErr, storeErr, runErr); {
	case err != nil:
		return err
	case r.Failed():
		return exitCode(exitFindings)
	case flags.failIfNoTools && len(r.Tools) == 0 && render.ToolListFailed(r):
		return errors.New("no tool could be called, since tools/list failed; shakedown inspect shows why")
	case flags.failIfNoTools && len(r.Tools) == 0:
		return errors.New("no tool could be called; allow some with --allow-tool")
	}
	return nil
}

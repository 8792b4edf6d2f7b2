package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
)

// minimizeEffort lets the command try much longer than a run does; its time limit ends it.
const minimizeEffort = 100

func (a *app) minimizeCommand() *cobra.Command {
	var flags replayFlags
	var findingID string
	var confirmations, durationMs int
	cmd := &cobra.Command{
		Use:     "minimize FILE [flags] [-- COMMAND...]",
		Short:   "Shrink a reproducer to the fewest and simplest steps that still show its finding",
		Example: "  shakedown minimize crash.repro.json\n  shakedown minimize crash.repro.json --out small.repro.json -- node server.js",
		Args:    oneReproducer,
		RunE: func(cmd *cobra.Command, args []string) error {
			if confirmations < 1 || durationMs < 1 {
				return fmt.Errorf("--confirmations and --duration-ms must be positive")
			}
			out := cmp.Or(flags.out, strings.TrimSuffix(strings.TrimSuffix(args[0], reproducer.Suffix), ".json")+".minimized"+reproducer.Suffix)
			return a.withReplay(cmd, args, &flags, func(r *replaying) error {
				t := triage.Triage{Player: r.player, Judge: r.judge, Confirmations: confirmations, Effort: minimizeEffort,
					Patience: time.Duration(durationMs) * time.Millisecond}
				return a.minimize(r, &t, findingID, out)
			})
		},
	}
	flags.add(cmd, "write the result to this `file` (default: NAME.minimized.repro.json)")
	cmd.Flags().StringVar(&findingID, "finding", "", "the `id` of the finding to keep (default: the file's own, or the most severe)")
	cmd.Flags().IntVar(&confirmations, "confirmations", 2, "the `number` of fresh servers that must show the result")
	cmd.Flags().IntVar(&durationMs, "duration-ms", 60_000, "stop shrinking after this many `milliseconds`")
	return cmd
}

func (a *app) minimize(r *replaying, t *triage.Triage, findingID, out string) error {
	wanted := r.shown()
	if at := slices.IndexFunc(r.findings, func(f *rule.Finding) bool { return f.ID == findingID }); at >= 0 {
		wanted = r.findings[at]
	} else if findingID != "" {
		wanted = nil
	}
	var verdict triage.Verdict
	if wanted != nil {
		verdict = t.Settle(triage.Suspect{Finding: wanted, Scenario: r.file.Scenario, Server: r.server})
	}
	if !verdict.Confirmed {
		a.notef("the finding could not be reproduced, so nothing was written")
		return exitCode(exitFindings)
	}
	judge.Steady(verdict.Finding, r.rig.Scratch.Vars, a.secrets)
	small := reproducer.New(verdict.Finding, reproducer.Record(r.rig.Target, r.rig.Transport.Name), r.file.Seed)
	if err := small.Write(out); err != nil {
		return err
	}
	return a.print(fmt.Sprintf("%s: %s, down from %d\n", out, render.Count(len(small.Scenario.Steps), "step"), len(r.file.Scenario.Steps)))
}

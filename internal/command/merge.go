package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/output/merge"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

func (a *app) mergeCommand() *cobra.Command {
	var out, failOn string
	var baseline baselineFlags
	cmd := &cobra.Command{
		Use:     "merge DIR...",
		Short:   "Join the reports of a run's shards: findings, statistics and corpora",
		Example: "  shakedown merge shard-1 shard-2 shard-3 shard-4 --report-dir merged",
		RunE: func(_ *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				return errors.New("merge takes the report folder of each shard")
			}
			reporters, err := a.config.Reporters(a.reporters)
			if err != nil {
				reporters = a.reporters // the config names a plugin's reporter, and merging starts no plugin
			}
			if err := baseline.read(); err != nil {
				return err
			}
			whole, files, err := readShards(dirs, a.rules)
			if err == nil && failOn != "" {
				whole.FailOn, err = rule.ParseSeverity(failOn)
			}
			if err != nil {
				return err
			}
			err = errors.Join(baseline.apply(a, whole), store.Write(out, whole, reproducer.Target{}, a.secrets, reporters))
			err = errors.Join(err, files.Write(out), a.printTerminal(whole))
			if err == nil && whole.Failed() {
				return exitCode(exitFindings)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&out, "report-dir", store.DefaultDir, "write the joined report to this `folder`")
	cmd.Flags().StringVar(&failOn, "fail-on", "", "exit 1 on a finding of this `severity` or worse (default: that of the shards)")
	baseline.add(cmd)
	return cmd
}

func readShards(dirs []string, rules []*rule.Rule) (*report.Report, merge.Files, error) {
	var shards []*report.Report
	for _, dir := range dirs {
		shard, err := store.Read(dir)
		if err != nil {
			return nil, nil, err
		}
		shards = append(shards, shard)
	}
	whole, err := merge.Reports(shards, rules)
	if err != nil {
		return nil, nil, err
	}
	files, err := merge.Collect(whole, shards)
	return whole, files, err
}

package command

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/rules/hosts"
	"github.com/mcp-shakedown/shakedown/rule"
)

// scriptFlags are those of the commands that send just what the user wrote, and have the rules judge it.
type scriptFlags struct {
	target    targetFlags
	failOn    string
	skipRules []string
	hosts     []string
}

func (f *scriptFlags) add(cmd *cobra.Command, timeout time.Duration) {
	f.target.add(cmd, timeout)
	f.target.addRecordFlag(cmd)
	addHostFlag(cmd, &f.hosts)
	cmd.Flags().StringVar(&f.failOn, "fail-on", string(rule.High), "exit 1 on a finding of this `severity` or worse")
	cmd.Flags().StringArrayVar(&f.skipRules, "skip-rule", nil, "leave out rules that match this `glob`")
}

func (f *scriptFlags) options(a *app, cmd *cobra.Command, args []string) (campaign.Options, error) {
	// What the user sends once is sent once: a finding is not confirmed on other servers.
	options := campaign.Options{Revision: f.target.revision, SkipRules: f.skipRules, AsSeen: true}
	var targetErr, severityErr error
	options.Options, targetErr = f.target.options(a, cmd, args)
	options.FailOn, severityErr = rule.ParseSeverity(f.failOn)
	selection, hostErr := hosts.Select(f.hosts)
	options.Rules = hosts.For(a.rules, selection)
	return options, cmp.Or(targetErr, severityErr, hostErr, a.applyConfig(&options))
}

package command

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/rules/change"
	"github.com/mcp-shakedown/shakedown/internal/rules/hosts"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// projectFlags hand a run what the author keeps for other commands: tests, a snapshot, a choice of hosts.
type projectFlags struct {
	tests, hosts []string
	snapshot     string
}

func (f *projectFlags) add(cmd *cobra.Command) {
	addTestsFlag(cmd, &f.tests, "start from the arguments of")
	addHostFlag(cmd, &f.hosts)
	cmd.Flags().StringVar(&f.snapshot, "snapshot", "", "report what the server breaks of the snapshot in this `file`")
}

func (f *projectFlags) apply(a *app, options *campaign.Options) error {
	selection, err := hosts.Select(f.hosts)
	if err != nil {
		return err
	}
	options.Rules = hosts.For(options.Rules, selection)
	if f.snapshot != "" {
		old, err := snapshot.Read(f.snapshot)
		if err != nil {
			return err
		}
		options.Rules = change.Against(options.Rules, old)
	}
	tests, err := f.readTests(a)
	for tool, examples := range written.Examples(tests) {
		if options.Examples == nil {
			options.Examples = map[string][]scenario.Object{}
		}
		options.Examples[tool] = append(examples, options.Examples[tool]...)
	}
	return err
}

// readTests fails only on tests that were named. A slip in the usual folder must not keep a run from starting.
func (f *projectFlags) readTests(a *app) ([]*written.Test, error) {
	if len(f.tests) > 0 {
		return written.Load(f.tests)
	}
	if _, err := os.Stat(written.DefaultDir); err != nil {
		return nil, nil
	}
	tests, err := written.Load([]string{written.DefaultDir})
	if err != nil {
		a.notef("some tests give no examples: %v", err)
	}
	return tests, nil
}

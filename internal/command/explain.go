package command

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/rule"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain RULE...", Short: "Say what a rule checks, why it matters and how to fix it",
		Example: "  shakedown explain stdio.stdout-only-messages\n  shakedown explain 'http.session-*'",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name a rule, as in `shakedown explain stdio.exit-on-eof`; `shakedown list rules` shows them")
			}
			return nil
		},
		ValidArgsFunction: func(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
			for _, r := range a.rules {
				ids = append(ids, r.ID+"\t"+r.Title)
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, globs []string) error {
			if err := a.startPlugins(cmd); err != nil {
				return err
			}
			var texts []string
			for _, glob := range globs {
				before := len(texts)
				for _, r := range slices.Concat(a.rules, written.Rules) {
					if guard.MatchAny([]string{glob}, r.Names()...) {
						texts = append(texts, render.Explanation(r))
					}
				}
				if len(texts) == before {
					return unknownRule(glob, a.rules)
				}
			}
			return a.print(strings.Join(texts, "\n"))
		},
	}
	addPluginFlag(cmd)
	return cmd
}

func unknownRule(name string, rules []*rule.Rule) error {
	var ids []string
	for _, r := range rules {
		ids = append(ids, r.ID)
	}
	return fmt.Errorf("%w (`shakedown list rules` shows them all)", textfile.Unknown("rule", name, ids))
}

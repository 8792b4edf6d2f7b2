package command

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/rule"
)

var listKinds = []string{"transports", "specs", "generators", "rules", "reporters", "coverage-providers", "profiles", "limits"}

type listed struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

type listedRule struct {
	ID        string        `json:"id"`
	Level     rule.Level    `json:"level"`
	Severity  rule.Severity `json:"severity"`
	Revisions []string      `json:"revisions"`
	Cite      string        `json:"cite"`
	Title     string        `json:"title"`
}

func (a *app) listCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list [KIND]", Short: "List what is registered: " + strings.Join(listKinds, ", "),
		Example: "  shakedown list\n  shakedown list rules --json", Args: cobra.MaximumNArgs(1), ValidArgs: listKinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.startPlugins(cmd); err != nil {
				return err
			}
			kinds := listKinds
			if len(args) == 1 {
				kinds = []string{strings.Replace(args[0], "oracles", "rules", 1)} // mcp-wringer's name for them
			}
			if !slices.Contains(listKinds, kinds[0]) {
				return fmt.Errorf("unknown kind %q; use one of %s", args[0], strings.Join(listKinds, ", "))
			}
			if asJSON {
				return a.listJSON(kinds)
			}
			var text strings.Builder
			table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
			for _, kind := range kinds {
				_, _ = fmt.Fprintf(table, "%s\n", kind)
				for _, item := range a.listed(kind) {
					_, _ = fmt.Fprintf(table, "  %s\t%s\n", item.Name, item.Description)
				}
			}
			_ = table.Flush()
			return a.print(text.String())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	addPluginFlag(cmd)
	return cmd
}

func (a *app) listJSON(kinds []string) error {
	all := map[string]any{}
	for _, kind := range kinds {
		all[kind] = a.listed(kind)
	}
	if all["rules"] != nil {
		var rules []listedRule
		for _, r := range a.rules {
			entry := listedRule{r.ID, r.Level, r.Severity, r.Revisions, r.Cite, r.Title}
			if entry.Revisions == nil {
				entry.Revisions = protocol.Revisions
			}
			rules = append(rules, entry)
		}
		all["rules"] = rules
	}
	if len(kinds) == 1 {
		return a.printJSON(all[kinds[0]])
	}
	return a.printJSON(all)
}

func (a *app) listed(kind string) []listed {
	items := []listed{}
	switch kind {
	case "transports":
		for _, t := range rig.Transports(a.transports) {
			items = append(items, listed{Name: t.Name})
		}
	case "specs":
		for _, revision := range protocol.Revisions {
			items = append(items, listed{Name: revision})
		}
	case "generators":
		for _, g := range a.generators {
			items = append(items, listed{g.Name, g.Description})
		}
	case "rules":
		for _, r := range a.rules {
			items = append(items, listed{r.ID, fmt.Sprintf("%-6s  %s", r.Severity, r.Title)})
		}
	case "reporters":
		for _, r := range a.reporters {
			items = append(items, listed{r.Name, r.File})
		}
	case "limits":
		for _, l := range limit.All {
			items = append(items, listed{l.Name, fmt.Sprint(l.Default, " ", l.Bounds)})
		}
	case "coverage-providers":
		for _, provider := range a.registry.Coverage {
			items = append(items, listed{provider.Name, provider.Description})
		}
	case "profiles":
		for _, p := range campaign.Profiles {
			items = append(items, listed{p.Name, fmt.Sprintf("%s or %.0f s", render.Count(p.Cases, "case"), p.Duration.Seconds())})
		}
	}
	return items
}

package command

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
)

func (a *app) faultsCommand() *cobra.Command {
	var long bool
	cmd := &cobra.Command{
		Use: "faults", Short: "List the faults that wrap can inject", Example: "  shakedown faults\n  shakedown faults --long", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.print(faultList(long)) },
	}
	cmd.Flags().BoolVarP(&long, "long", "l", false, "also show what each does, and its parameters")
	return cmd
}

func faultList(long bool) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, kind := range slices.SortedFunc(slices.Values(fault.Kinds()), func(a, b *fault.Kind) int { return strings.Compare(a.Name, b.Name) }) {
		line := kind.Name
		if long {
			var params []string
			for _, param := range kind.Params {
				params = append(params, param.Name+"="+param.Default)
			}
			line += "\t" + strings.Join(params, ",") + "\t" + kind.Summary
			if kind.NeedsHTTP() {
				line += " (needs --listen)"
			}
		}
		_, _ = fmt.Fprintln(table, line)
	}
	_ = table.Flush()
	if long {
		text.WriteString("\nA fault also takes tool=GLOB and nth=N, N-M or N-, as in --faults 'error:code=-32000,tool=search,nth=2;timeout'.\n")
	}
	return text.String()
}

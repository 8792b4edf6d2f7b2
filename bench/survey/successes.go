package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
)

// printSuccesses counts every listed tool, even one that the manifest denies.
func printSuccesses(servers []*recipe.Server) error {
	fmt.Println("| server | tools that succeeded | never succeeded |")
	fmt.Println("|---|--:|---|")
	var reported, tools, successes int
	severities := map[string]int{}
	for _, server := range servers {
		var run storedRun
		findings, _, err := examination.Read(server, &run)
		if err != nil {
			fmt.Printf("| %s | no report |\n", server.Name)
			continue
		}
		_, succeeded := run.calledAndSucceeded()
		var failed []string
		for _, tool := range run.Server.Tools {
			if !succeeded[tool.Name] {
				failed = append(failed, tool.Name)
			}
		}
		listed := len(run.Server.Tools)
		fmt.Printf("| `%s` | %d/%d | %s |\n", cmp.Or(server.Version(), server.Name), listed-len(failed), listed, strings.Join(failed, ", "))
		reported++
		tools += listed
		successes += listed - len(failed)
		for _, f := range findings {
			if f.Layer == "server" {
				severities[f.Severity]++
			}
		}
	}
	_, err := fmt.Printf("\n%d of %d servers gave a report. %d of %d tools succeeded (%.1f%%). %d high and %d medium findings are in the servers' own code.\n",
		reported, len(servers), successes, tools, 100*float64(successes)/float64(max(1, tools)), severities["high"], severities["medium"])
	return err
}

package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
)

// storedRun is what the table needs of run.json.
type storedRun struct {
	Transport string
	Server    struct {
		Revision string
		Tools    []struct{ Name string }
	}
	Tools []struct {
		Name      string
		Successes int
	}
	Scorecard struct {
		Enforceable int `json:"enforceable_output_schemas"`
	}
}

func (r storedRun) calledAndSucceeded() (called, succeeded map[string]bool) {
	called, succeeded = map[string]bool{}, map[string]bool{}
	for _, tool := range r.Tools {
		called[tool.Name] = true
		if tool.Successes > 0 {
			succeeded[tool.Name] = true
		}
	}
	return called, succeeded
}

var securityRule = regexp.MustCompile(`^(injection|auth)\.|origin|session-id-secure`)

// printTable counts security findings in the total alone, so that the table names no open flaw.
func printTable(servers []*recipe.Server) error {
	fmt.Println("| server | transport | newest revision | high | medium | low | kinds of the high and medium | tools called | succeeded | enforceable output |")
	fmt.Println("|---|---|---|--:|--:|--:|---|--:|--:|--:|")
	totals := map[string]int{}
	for _, server := range servers {
		var run storedRun
		findings, r, err := examination.Read(server, &run)
		if err != nil {
			fmt.Printf("| %s | no report |\n", server.Name)
			continue
		}
		counts, kinds := map[string]int{}, []string{}
		for _, f := range findings {
			totals[f.Severity]++
			if securityRule.MatchString(f.RuleID) && f.Severity != "info" {
				totals["security"]++
				continue
			}
			if counts[f.Severity]++; f.Severity == "high" || f.Severity == "medium" {
				kinds = append(kinds, strings.Split(f.RuleID, ".")[0])
			}
		}
		called, succeeded := run.calledAndSucceeded()
		slices.Sort(kinds)
		share := func(n int) string { return fmt.Sprintf("%d/%d", n, len(run.Server.Tools)) }
		fmt.Printf("| `%s` | %s | %s | %d | %d | %d | %s | %s | %s | %s |\n", cmp.Or(server.Version(), server.Name), run.Transport, run.Server.Revision,
			counts["high"], counts["medium"], counts["low"], strings.Join(slices.Compact(kinds), ", "), share(len(called)), share(len(succeeded)), share(run.Scorecard.Enforceable))
		totals["servers"]++
		totals["not replayed"] += len(r.NotReplayed)
		if r.LeftRunning != "" || r.Exit > 1 {
			totals["unclean"]++
		}
	}
	_, err := fmt.Printf("\n%d servers: %d high, %d medium, %d low and %d info findings, of which %d are security flaws that the rows leave out. "+
		"%d reproducers did not replay; %d runs failed or left a process.\n", totals["servers"], totals["high"], totals["medium"], totals["low"], totals["info"],
		totals["security"], totals["not replayed"], totals["unclean"])
	return err
}

package main

import (
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
)

// printTimes sets each default run against the earlier program's, and names the findings that only that one had.
func printTimes(servers []*recipe.Server) {
	var seconds, secondsBefore []float64
	for _, server := range servers {
		var run, runBefore struct{ ServerStarts int }
		found, now, err := examination.Read(server, &run)
		foundBefore, before, errBefore := examination.OfEarlier().Read(server, &runBefore)
		seconds, secondsBefore = append(seconds, now.Seconds), append(secondsBefore, before.Seconds)
		if err != nil || errBefore != nil {
			fmt.Printf("%-20s a report is missing\n", server.Name)
			continue
		}
		var lost []string
		for _, old := range foundBefore {
			same := func(f recipe.Finding) bool { return f.ID == old.ID || slices.Contains(f.FormerIDs, old.ID) }
			if !slices.ContainsFunc(found, same) {
				lost = append(lost, old.RuleID)
			}
		}
		fmt.Printf("%-20s %5.1f s of %5.1f, %3d starts of %3d; lost: %v\n",
			server.Name, now.Seconds, before.Seconds, run.ServerStarts, runBefore.ServerStarts, lost)
	}
	slices.Sort(seconds)
	slices.Sort(secondsBefore)
	compare := func(what string, at int) {
		fmt.Printf("%s: %.1f s of %.1f, which is %.2f\n", what, seconds[at], secondsBefore[at], seconds[at]/secondsBefore[at])
	}
	if len(seconds) > 0 {
		compare("median", len(seconds)/2)
		compare("worst", len(seconds)-1)
	}
}

// Package coverage holds the built-in coverage providers, and adds up what a provider reports.
package coverage

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/report"
)

// longestBlock bounds what a provider's mistake can cost.
const longestBlock = 100_000

// Providers returns the built-in providers.
func Providers() []extend.CoverageProvider { return []extend.CoverageProvider{nodeV8, goCover} }

// Find returns the provider of a name, or nil for no name.
func Find(name string, providers []extend.CoverageProvider) (*extend.CoverageProvider, error) {
	if name == "" || name == "none" {
		return nil, nil
	}
	var names []string
	for _, provider := range providers {
		if names = append(names, provider.Name); provider.Name == name {
			return &provider, nil
		}
	}
	return nil, fmt.Errorf("unknown coverage provider %q; use one of %s", name, strings.Join(names, ", "))
}

// Reached is all the code that a run has reached.
type Reached map[extend.Block]bool

// Add says whether any of the blocks is new.
func (r Reached) Add(blocks []extend.Block) bool {
	before := len(r)
	for _, block := range blocks {
		r[block] = true
	}
	return len(r) > before
}

// Summary counts the lines of each file.
func (r Reached) Summary(provider string) *report.Coverage {
	lines := map[string][]int{}
	for block := range r {
		for line := max(1, block.FirstLine); line <= min(block.LastLine, block.FirstLine+longestBlock); line++ {
			lines[block.File] = append(lines[block.File], line)
		}
	}
	summary := &report.Coverage{Provider: provider, Files: []report.FileCoverage{}}
	for _, file := range slices.Sorted(maps.Keys(lines)) {
		numbers := slices.Compact(slices.Sorted(slices.Values(lines[file])))
		summary.Lines += len(numbers)
		summary.Files = append(summary.Files, report.FileCoverage{File: file, Lines: len(numbers), Ranges: ranges(numbers)})
	}
	return summary
}

func ranges(sorted []int) string {
	var parts []string
	for len(sorted) > 0 {
		length, part := 1, strconv.Itoa(sorted[0])
		for length < len(sorted) && sorted[length] == sorted[0]+length {
			length++
		}
		if length > 1 {
			part += "-" + strconv.Itoa(sorted[length-1])
		}
		parts, sorted = append(parts, part), sorted[length:]
	}
	return strings.Join(parts, ",")
}

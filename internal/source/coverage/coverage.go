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
func Providers() []extend.CoverageProvider { return []extend.CoverageProvider{nodeV8, python, goCover} }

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

// Add says whether any of the blocks has run for the first time.
func (r Reached) Add(blocks []extend.Block) (novel bool) {
	for _, block := range blocks {
		novel = novel || !block.Exists && !r[block]
		r[block] = true
	}
	return novel
}

// lines returns, by file, the lines that ran or those that are known to hold code.
func (r Reached) lines(existing bool) map[string][]int {
	lines := map[string][]int{}
	for block := range r {
		if block.Exists != existing {
			continue
		}
		for line := max(1, block.FirstLine); line <= min(block.LastLine, block.FirstLine+longestBlock); line++ {
			lines[block.File] = append(lines[block.File], line)
		}
	}
	return lines
}

// Summary counts the lines of each file, and lists those of each tool's handler that never ran.
func (r Reached) Summary(provider string, tools ...string) *report.Coverage {
	lines := r.lines(false)
	summary := &report.Coverage{Handlers: handlers(tools, lines, r.lines(true)), Provider: provider, Files: []report.FileCoverage{}}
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

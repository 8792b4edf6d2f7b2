package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/rules/hosts"
)

const (
	maxPlaces    = 5
	maxCostliest = 3
)

// Hosts is what hosts would make of a server, as hosts --json prints it.
type Hosts struct {
	FormatVersion int    `json:"formatVersion"`
	Server        string `json:"server"`
	// Refused is true if a host refuses something.
	Refused   bool             `json:"refused"`
	Framework hosts.Framework  `json:"framework"`
	Problems  []*hosts.Problem `json:"problems"`
	// Tokens estimates what the tool list adds to each request.
	Tokens       int            `json:"estimatedTokens"`
	TokensByTool map[string]int `json:"estimatedTokensByTool"`

	selection hosts.Selection
}

// NewHosts holds a snapshot to the limits of some hosts.
func NewHosts(s *snapshot.Snapshot, selection hosts.Selection, framework hosts.Framework) *Hosts {
	h := &Hosts{FormatVersion: 1, Server: releaseOf(s), Framework: framework, Problems: hosts.Inspect(s, selection),
		TokensByTool: hosts.Tokens(s), selection: selection}
	for _, tokens := range h.TokensByTool {
		h.Tokens += tokens
	}
	for _, problem := range h.Problems {
		h.Refused = h.Refused || slices.ContainsFunc(problem.Limits, selection.Refuses)
	}
	return h
}

// Terminal words the table and each problem in it, for the terminal that w may be.
func (h *Hosts) Terminal(w io.Writer) string {
	p := pageFor(w)
	p.linef("%s\n", p.styled(bold, Inert(h.Server)+" · "+Count(len(h.TokensByTool), "tool")))
	table := tabwriter.NewWriter(p, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "  HOST\tREFUSES\tLOSES\tCUTS")
	for _, host := range hosts.All {
		if h.selection.Has(host.Name) {
			_, _ = fmt.Fprintf(table, "  %s\t%s\t%s\t%s\n", host.Title, h.cell(host, hosts.Refuses, hosts.MayRefuse),
				h.cell(host, hosts.Loses), h.cell(host, hosts.Cuts))
		}
	}
	_ = table.Flush()
	for i, problem := range h.Problems {
		h.problem(p, i+1, problem)
	}
	h.cost(p)
	return p.String()
}

// cell counts the tools that a host treats in one of some ways, and refers to the problems by number.
func (h *Hosts) cell(host hosts.Host, effects ...hosts.Effect) string {
	tools, certain := map[string]bool{}, false
	var numbers []string
	for i, problem := range h.Problems {
		for _, limit := range problem.Limits {
			if limit.Host != host.Name || !slices.Contains(effects, limit.Effect) {
				continue
			}
			numbers = append(numbers, fmt.Sprint(i+1))
			certain = certain || h.selection.Refuses(limit) || effects[0] != hosts.Refuses
			for _, place := range problem.Places {
				tools[place.Tool] = true
			}
		}
	}
	delete(tools, "")
	what := Count(len(tools), "tool")
	switch {
	case numbers == nil:
		return "-"
	case len(tools) == 0:
		what = "some"
	case !certain:
		what = "perhaps " + what
	}
	return what + " [" + strings.Join(numbers, ",") + "]"
}

func (h *Hosts) problem(p *page, number int, problem *hosts.Problem) {
	const margin = "    "
	p.linef("\n%s  %s", p.styled(bold, fmt.Sprintf("[%d] %s", number, problem.What)), p.styled(dim, problem.RuleID))
	p.linef("%s%s", margin, problem.Verdict())
	for _, limit := range problem.Limits {
		if caveat := hosts.Find(limit.Host).Caveat; caveat != "" {
			p.linef("%s(%s)", margin, caveat)
		}
	}
	for _, place := range problem.Places[:min(len(problem.Places), maxPlaces)] {
		line := strings.TrimSpace(place.Tool + "  " + place.Pointer)
		if place.Size > 0 {
			line += fmt.Sprintf("  (%d %s)", place.Size, problem.Unit)
		}
		p.linef("%sat  %s", margin, Inert(jsonvalue.Clip(line, maxLine)))
	}
	if more := len(problem.Places) - maxPlaces; more > 0 {
		p.linef("%s    … and %s, which --json lists", margin, Count(more, "more place"))
	}
	p.linef("%sfix %s", margin, strings.ReplaceAll(problem.Fix(h.Framework), "\n", "\n"+margin+"    "))
	p.linef("%s%s", margin, p.styled(dim, "see "+problem.Limits[0].Source+" ("+problem.Limits[0].Date+")"))
}

func (h *Hosts) cost(p *page) {
	names := slices.SortedFunc(maps.Keys(h.TokensByTool), func(a, b string) int {
		return cmp.Or(h.TokensByTool[b]-h.TokensByTool[a], cmp.Compare(a, b))
	})
	p.linef("\nThe tool list costs about %s a request.", Count(h.Tokens, "token"))
	if len(names) > maxCostliest {
		var costliest []string
		for _, name := range names[:maxCostliest] {
			costliest = append(costliest, fmt.Sprintf("%s %d", Inert(jsonvalue.Clip(name, maxLine)), h.TokensByTool[name]))
		}
		p.linef("The largest: %s.", strings.Join(costliest, ", "))
	}
}

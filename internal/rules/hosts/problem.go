package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
)

// observation is something measured in a server that a host may mind.
type observation struct {
	measure *measure
	tool    string
	pointer string
	// size is 1 where the measure is a yes or no.
	size int
}

// Place is where a problem shows.
type Place struct {
	Tool string `json:"tool,omitempty"`
	// Pointer is a JSON pointer into the tool's definition or result, or without a tool into the snapshot.
	Pointer string `json:"pointer"`
	Size    int    `json:"size,omitempty"`
}

// Problem is one cause, with the hosts that mind it and the places that have it.
type Problem struct {
	RuleID string  `json:"ruleId"`
	What   string  `json:"what"`
	Limits []Limit `json:"hosts"`
	Places []Place `json:"places"`
	// Fixes holds the smallest fix by framework.
	Fixes map[Framework]string `json:"fixes"`
	// Unit is that of the sizes.
	Unit string `json:"unit,omitempty"`

	measure *measure
}

// Inspect returns what the selected hosts would mind in a server's interface, the worst first.
func Inspect(s *snapshot.Snapshot, selection Selection) []*Problem {
	seen := observeServer(s.Instructions, len(s.Tools), s.FirstPage > 0)
	for _, tool := range s.Tools {
		seen = append(seen, observeTool(s.Name, tool)...)
	}
	return problemsOf(seen, selection)
}

// problemsOf holds the observations to the limits. Those that pass the same limits make one problem.
func problemsOf(seen []observation, selection Selection) []*Problem {
	problems := []*Problem{}
	for _, o := range seen {
		var passed []Limit
		for _, limit := range Limits() {
			if limit.Measure == o.measure.name && o.size > limit.Most && selection.Has(limit.Host) {
				passed = append(passed, limit)
			}
		}
		if passed == nil {
			continue
		}
		at := slices.IndexFunc(problems, func(p *Problem) bool { return slices.Equal(p.Limits, passed) })
		if at < 0 {
			m := o.measure
			at = len(problems)
			problems = append(problems, &Problem{RuleID: m.rule.ID, What: m.what, Limits: passed, Fixes: m.fixes,
				Unit: m.unit, measure: m})
		}
		place := Place{Tool: o.tool, Pointer: o.pointer}
		if o.measure.unit != "" {
			place.Size = o.size
		}
		problems[at].Places = append(problems[at].Places, place)
	}
	slices.SortStableFunc(problems, func(a, b *Problem) int { return cmp.Compare(a.rank(), b.rank()) })
	return problems
}

func (p *Problem) rank() int {
	worst := len(Effects)
	for _, limit := range p.Limits {
		worst = min(worst, slices.Index(Effects, limit.Effect))
	}
	return worst
}

// Verdict words what the hosts do, as in "OpenAI API and VS Code refuse it".
func (p *Problem) Verdict() string {
	var clauses []string
	for _, effect := range Effects {
		var titles []string
		for _, limit := range p.Limits {
			if limit.Effect == effect {
				titles = append(titles, titleWithLimit(limit))
			}
		}
		verb, last := string(effect), len(titles)-1
		switch {
		case last == 0:
			clauses = append(clauses, titles[0]+" "+verb+" it")
		case last > 0:
			subjects := strings.Join(titles[:last], ", ") + " and " + titles[last]
			clauses = append(clauses, subjects+" "+strings.TrimSuffix(verb, "s")+" it")
		}
		if effect == Moves && last >= 0 {
			clauses[len(clauses)-1] += " to a file"
		}
	}
	return strings.Join(clauses, "; ")
}

func titleWithLimit(limit Limit) string {
	if limit.Most > 0 {
		return fmt.Sprintf("%s (over %d)", Find(limit.Host).Title, limit.Most)
	}
	return Find(limit.Host).Title
}

// charactersPerToken is the usual rule of thumb. Each model's own count differs.
const charactersPerToken = 4

// Tokens estimates what each tool's name, description and input schema cost in a request, by tool.
func Tokens(s *snapshot.Snapshot) map[string]int {
	costs := map[string]int{}
	for _, tool := range s.Tools {
		costs[toolinfo.Name(tool)] += (len(sentToModel(tool)) + charactersPerToken - 1) / charactersPerToken
	}
	return costs
}

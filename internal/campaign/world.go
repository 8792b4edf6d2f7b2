package campaign

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// mostSpares bounds the memory that servers started ahead take.
const mostSpares = 3

// spares is how many servers to start ahead: one for each idle core, where copies cannot meet.
func (c *campaign) spares(cores int) int {
	shareSomething := c.Target.Reset != "" || len(c.Target.PassPorts) > 0 || c.Coverage != nil
	if !c.rig.World.Facts().Confined || shareSomething || c.Restart == Never {
		return 0
	}
	return max(0, min(cores-c.Workers, mostSpares))
}

// noteWants remembers that a tool failed for want of a network or a key, and the variable that it asked for.
func (t *tally) noteWants(x *scenario.Exchange) {
	if t.wants[x.Tool] != "" || toolinfo.Worked(x) || x.Reply == nil {
		return
	}
	text := check.ErrorText(x) + toolinfo.ResultText(x.Result())
	if text = text[:min(len(text), 1000)]; signs.WantsNetwork(text) || signs.WantsKey(text) {
		t.wants[x.Tool] = signs.WantedVariable(text)
	}
}

// lacking says which tools never succeeded for want of what a stand-in would supply. It is nil if there are none.
func (c *campaign) lacking(r *report.Report) *report.Lacking {
	if c.rig.World.Facts().StandIn || !c.Target.Started() {
		return nil
	}
	lacking := &report.Lacking{}
	for _, tool := range r.Server.Tools {
		name := toolinfo.Name(tool)
		variable, wants := c.tally.wants[name]
		succeeded := slices.ContainsFunc(r.Tools, func(row report.Statistics) bool { return row.Name == name && row.Successes > 0 })
		if succeeded || !wants && !c.needsNetwork(name) {
			continue
		}
		lacking.Tools = append(lacking.Tools, name)
		if variable != "" && !slices.Contains(lacking.Variables, variable) {
			lacking.Variables = append(lacking.Variables, variable)
		}
	}
	if lacking.Tools == nil {
		return nil
	}
	return lacking
}

// unseenGaps warns of the tools that may have gone around a stand-in, which only confinement rules out.
func (c *campaign) unseenGaps(r *report.Report) []report.Gap {
	var unseen []string
	for _, row := range r.Tools {
		seen := slices.ContainsFunc(r.Tools, func(other report.Statistics) bool {
			return other.Name == row.Name && other.UpstreamCalls > 0
		})
		if row.Successes > 0 && !seen {
			unseen = append(unseen, row.Name)
		}
	}
	if !c.rig.World.Facts().StandIn || c.rig.World.Sandboxed() || unseen == nil {
		return nil
	}
	return []report.Gap{{Subject: "the APIs of " + strings.Join(slices.Compact(unseen), ", "),
		Reason: "they answered without the stand-in seeing a request; if they call an API, they reached the real one"}}
}

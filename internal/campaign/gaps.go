package campaign

import (
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/report"
)

// gaps lists what was not tested, with the reasons.
func (c *campaign) gaps(r *report.Report) []report.Gap {
	gaps := append(c.toolGaps(r), c.unseenGaps(r)...)
	if r.Server.Declares("tools") && r.Server.Tools == nil {
		gaps = append(gaps, report.Gap{Subject: "the tools", Reason: "tools/list failed"})
	}
	if c.revisionsLeft {
		gaps = append(gaps, report.Gap{Subject: "other revisions", Reason: errDeadline.Error() + " first"})
	}
	for _, p := range c.plans {
		if p.uncalled > 0 {
			gaps = append(gaps, report.Gap{Subject: fmt.Sprintf("%d of the tools in %s", p.uncalled, p.server.Revision),
				Reason: "the cases were spent; raise --cases"})
		}
	}
	if c.suspects.rateLimited {
		gaps = append(gaps, report.Gap{Subject: "some calls", Reason: "after many others they were answered only " +
			"long after the timeout; if the server limits its rate, pass --rate"})
	}
	for _, limit := range slices.Sorted(maps.Keys(c.tally.limits)) {
		gaps = append(gaps, report.Gap{Subject: "some responses", Reason: limit})
	}
	return gaps
}

func (c *campaign) toolGaps(r *report.Report) []report.Gap {
	called, succeeded := map[string]bool{}, map[string]bool{}
	for _, row := range r.Tools {
		called[row.Name] = true
		succeeded[row.Name] = succeeded[row.Name] || row.Successes > 0
	}
	for _, f := range r.Findings {
		succeeded[f.Tool] = true // its finding says enough
	}
	untested := map[string]string{}
	for _, s := range c.plans[0].sources {
		maps.Copy(untested, s.Untested)
	}
	couldSandbox := runtime.GOOS == "linux" && c.Target.Started() && !c.Target.Sandbox
	endedEarly := r.CutShort != "" && c.Shard == nil && len(c.generators()) > 0
	gaps := []report.Gap{}
	for _, tool := range r.Server.Tools {
		name := toolinfo.Name(tool)
		gap, verdict := report.Gap{Tool: true, Subject: name}, c.rig.Tools.Judge(name)
		switch {
		case c.ToolSelected != nil && !c.ToolSelected(name):
			gap.Reason = report.NotSelected
		case !verdict.Allowed:
			gap.Reason, gap.Flag, gap.Sandbox = verdict.Reason, verdict.Flag, verdict.Flag != "" && couldSandbox
		case untested[name] != "":
			gap.Reason = untested[name]
		case !called[name] && !succeeded[name] && endedEarly:
			gap.Reason = "the run ended before it was called"
		case !called[name] || succeeded[name]:
			continue
		case c.tally.reached[name] != nil:
			gap.Reason = "it reached the stand-in, but took none of its answers, so it was not tested further; " +
				"give real ones with --upstream FILE"
		case c.needsNetwork(name):
			gap.Reason = "no call succeeded, as it needs a network that the server cannot reach"
		case c.timedOut(name):
			gap.Reason = fmt.Sprintf("no call finished within %s; raise --timeout if it is slow", c.rig.Timeout)
		default:
			gap.Reason = c.neverWorked(name, len(c.setting(r.Server).Tools) < len(r.Server.Tools))
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

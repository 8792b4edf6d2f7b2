package hosts

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxNamed is how many places a finding names.
const maxNamed = 6

// Rules hold a server to the limits of all hosts.
var Rules []*rule.Rule

var resultRules = []*rule.Rule{resultTooLarge, structuredDiffers, imageType, tooSlow}

func init() {
	for _, m := range measures {
		r := m.rule
		if slices.Contains(Rules, r) {
			continue
		}
		r.Level, r.Check, r.Needs = rule.Practice, checkFor(r, nil), "a listed tool"
		r.Cite = Limits()[slices.IndexFunc(Limits(), func(limit Limit) bool { return limit.Measure == m.name })].Source
		r.Traits |= rule.OwnClient // a client that is being watched is no host of this table
		if slices.Contains(resultRules, r) {
			r.Needs = "a tool's result of the kind that it judges"
		}
		Rules = append(Rules, r)
	}
}

// For returns the rules with those on hosts narrowed to a selection, whose refusals are then high.
func For(rules []*rule.Rule, selection Selection) (narrowed []*rule.Rule) {
	for _, r := range rules {
		if len(selection) == 0 || !slices.Contains(Rules, r) {
			narrowed = append(narrowed, r)
			continue
		}
		own := *r
		own.Check = checkFor(r, selection)
		matters := slices.ContainsFunc(Limits(), func(limit Limit) bool {
			return selection.Has(limit.Host) && measureOf(limit).rule == r
		})
		if !matters {
			own.Check, own.Needs = func(*rule.Pass) {}, "a --host that has this limit"
		}
		narrowed = append(narrowed, &own)
	}
	return narrowed
}

func measureOf(limit Limit) *measure {
	return measures[slices.IndexFunc(measures, func(m *measure) bool { return m.name == limit.Measure })]
}

// sighting is the observations of one exchange.
type sighting struct {
	exchange *scenario.Exchange
	seen     []observation
}

type sightingsKey struct{}

func sightings(trace *scenario.Trace) (all []sighting) {
	var first *scenario.Exchange
	var tools []string
	var seen []observation
	for _, x := range trace.Exchanges {
		switch {
		case x.Automatic || !x.Succeeded() || !x.Sound():
		case x.Method == "tools/call" && trace.Server.Tool(x.Tool) != nil:
			all = append(all, sighting{x, observeResult(trace, x)})
		case x.Method == "tools/list":
			if !x.Sent.Has("params", "cursor") && first == nil {
				first = x
			}
			seen = nil
			for _, item := range jsonvalue.Array(x.Result(), "tools") {
				tool := jsonvalue.Object(item)
				if name := toolinfo.Name(tool); name != "" && !slices.Contains(tools, name) {
					tools = append(tools, name)
					seen = append(seen, observeTool(trace.Server.Name, tool)...)
				}
			}
			all = append(all, sighting{x, seen})
		}
	}
	if first != nil {
		count := max(len(tools), len(trace.Server.Tools))
		paged := first.Reply.Text("result", "nextCursor") != "" && count > len(jsonvalue.Array(first.Result(), "tools"))
		all = append(all, sighting{first, observeServer(trace.Server.Instructions, count, paged)})
	}
	return all
}

func checkFor(r *rule.Rule, selection Selection) func(*rule.Pass) {
	return func(p *rule.Pass) {
		for _, s := range rule.Shared(p, sightingsKey{}, sightings) {
			if couldFail(r, s.exchange) {
				p.Saw()
			}
			var own []observation
			for _, o := range s.seen {
				if o.measure.rule == r {
					own = append(own, o)
				}
			}
			for _, problem := range problemsOf(own, selection) {
				report(p, s.exchange, problem, selection)
			}
		}
	}
}

func couldFail(r *rule.Rule, x *scenario.Exchange) bool {
	switch r {
	case structuredDiffers:
		return x.Result()["structuredContent"] != nil
	case imageType:
		isImage := func(block any) bool { return jsonvalue.String(block, "type") == "image" }
		return slices.ContainsFunc(jsonvalue.Array(x.Result(), "content"), isImage)
	case resultTooLarge, tooSlow:
		return x.Tool != ""
	}
	return len(jsonvalue.Array(x.Result(), "tools")) > 0
}

func report(p *rule.Pass, x *scenario.Exchange, problem *Problem, selection Selection) {
	byTool := map[string][]string{}
	var tools []string
	for _, place := range problem.Places {
		if byTool[place.Tool] == nil {
			tools = append(tools, place.Tool)
		}
		byTool[place.Tool] = append(byTool[place.Tool], place.Pointer)
	}
	add := func(evidence string) *rule.Finding {
		f := p.Reportf(x, problem.measure.name, "There is %s. %s.", problem.What, problem.Verdict())
		f.Layer = rule.ServerLayer
		return f.At(severity(problem, selection)).Showing(evidence)
	}
	// The tag is the SDK's doing, and the same on every tool.
	if problem.measure == outputDialect {
		add("in " + someOf(tools)).AnyTool()
		return
	}
	for _, tool := range tools {
		evidence := "at " + someOf(byTool[tool])
		if problem.measure == replyTime {
			evidence = "in its simplest call"
		}
		add(strings.TrimSpace(tool + " " + evidence)).InTool(tool)
	}
}

func someOf(names []string) string {
	if len(names) > maxNamed {
		return strings.Join(names[:maxNamed], ", ") + " and more"
	}
	return strings.Join(names, ", ")
}

func severity(problem *Problem, selection Selection) rule.Severity {
	usual := problem.measure.rule.Severity
	switch worst := Effects[problem.rank()]; {
	case worst == Refuses && len(selection) > 0:
		return rule.High
	case worst == Moves:
		return rule.Info
	case worst != Refuses && usual.AtLeast(rule.Low):
		return rule.Low
	}
	return usual
}

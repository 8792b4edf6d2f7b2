package contract

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/rules/isolation"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var kindsByMethod = map[string]string{"tools/call": ToolCall, "resources/read": ResourceRead, "prompts/get": PromptGet}

// Learn adds a pair of cases for each thing of one actor's that another tried to open or change: the owner may, and
// the stranger may not. Where the stranger could, the case is marked as suspect. It returns the findings that no
// case stands for.
func (d *Document) Learn(played []script.Result) (others []*rule.Finding) {
	learned := map[string]bool{}
	for _, result := range played {
		for _, x := range result.Trace.Exchanges {
			owner, key := ownerOf(result.Trace, x), x.Step.Actor+" "+x.Method+" "+x.Tool
			if owner == "" || learned[key] || followsCursor(result.Trace, x) {
				continue
			}
			at := slices.IndexFunc(result.Findings, func(f *rule.Finding) bool { return f.Exchange == x })
			denial, refused := denialOf(result.Trace, x)
			if at < 0 && !refused {
				continue // it is public, or the stranger acted on a thing of their own
			}
			learned[key] = true
			control := d.addStep(result.Trace, x, owner, "allowed")
			control.Title += " on their own"
			attempt := d.addStep(result.Trace, x, x.Step.Actor, "denied")
			attempt.Title, attempt.Denial = attempt.Title+" on what is "+owner+"'s", denial
			if at >= 0 {
				attempt.Suspect, learned[result.Findings[at].ID] = result.Findings[at].Message, true
			}
		}
	}
	for _, result := range played {
		for _, f := range result.Findings {
			if !learned[f.ID] {
				others, learned[f.ID] = append(others, f), true
			}
		}
	}
	return others
}

// ownerOf returns the actor whose thing an exchange tried to open or change, if that is another.
func ownerOf(trace *scenario.Trace, x *scenario.Exchange) string {
	for _, earlier := range trace.Exchanges[:slices.Index(trace.Exchanges, x)] {
		if kindsByMethod[x.Method] == "" || earlier.Step.Actor == x.Step.Actor || !marks.Worked(earlier) {
			continue
		}
		twin := earlier.Step.Label == isolation.Open && jsonvalue.Equal(earlier.Sent.Params(), x.Sent.Params())
		acts := x.Step.Label == isolation.Act || x.Step.Label == isolation.ReadOnlyAct
		if x.Step.Label == isolation.Open && twin || acts && earlier.Step.Label == isolation.Setup {
			return earlier.Step.Actor
		}
	}
	return ""
}

// followsCursor says whether a call takes a value from another of its own tool. That needs more things than a
// case makes.
func followsCursor(trace *scenario.Trace, x *scenario.Exchange) bool {
	return slices.ContainsFunc(trace.Exchanges, func(earlier *scenario.Exchange) bool {
		feeds := func(ref scenario.Reference) bool { return ref.Step == earlier.Step.Name }
		return x.Tool != "" && earlier.Tool == x.Tool && slices.ContainsFunc(x.Step.Refs, feeds)
	})
}

// denialOf returns the form in which the server refused, if it did. Where it did not, the forms are the usual ones.
func denialOf(trace *scenario.Trace, x *scenario.Exchange) (form scenario.Object, refused bool) {
	code, hasCode := x.Reply.Code()
	switch o := access.Observe(trace, x, access.Denial{}); {
	case o.Denied():
		return nil, true
	case !isolation.Refused(x), o.Outcome == access.Allowed:
	case o.Outcome == access.ToolError:
		return scenario.Object{"tool_error": true}, true
	case hasCode:
		return scenario.Object{"error_codes": []int{code}}, true
	}
	if x.Tool != "" {
		return scenario.Object{"tool_error": true}, false
	}
	return scenario.Object{"error_codes": []int{jsonrpc.InvalidParams, jsonrpc.InternalError, -32002}}, false
}

// addStep adds a case that repeats an exchange as an actor, after the steps that made its thing or told its id.
func (d *Document) addStep(trace *scenario.Trace, x *scenario.Exchange, actor, expected string) *caseEntry {
	c := d.addAccess(fmt.Sprintf("ACCESS-%03d", len(d.Access)+1), actor, actionOf(x), expected)
	c.Fresh, c.Take = x.Step.Fresh, map[string]takeEntry{}
	needed := map[string]bool{}
	need := func(step scenario.Step) {
		for _, ref := range step.Refs {
			needed[ref.Step], c.Take[takePrefix+ref.Name] = true, takeEntry{ref.Step, ref.Pointer, ref.Pattern}
		}
	}
	need(x.Step)
	for _, earlier := range slices.Backward(trace.Exchanges[:slices.Index(trace.Exchanges, x)]) {
		makes := earlier.Step.Label == isolation.Make || earlier.Step.Label == isolation.Setup
		if needed[earlier.Step.Name] || makes && earlier.Tool != "" {
			need(earlier.Step)
			c.Given = slices.Insert(c.Given, 0, givenEntry{earlier.Step.Name, earlier.Step.Actor, actionOf(earlier)})
		}
	}
	return c
}

// takePrefix keeps a contract's names apart from those that a session gives its own references.
const takePrefix = "value-"

func actionOf(x *scenario.Exchange) *actionEntry {
	text := string(x.Step.Message)
	for _, ref := range x.Step.Refs {
		text = strings.ReplaceAll(text, scenario.Placeholder(ref.Name), scenario.Placeholder(takePrefix+ref.Name))
	}
	params := jsonrpc.Parse([]byte(text)).Params()
	action := &actionEntry{Kind: cmp.Or(kindsByMethod[x.Method], ResourceList), Arguments: plain(params["arguments"]),
		Target: jsonvalue.String(params, "name") + jsonvalue.String(params, "uri")}
	if x.Tool != "" {
		action.KnownSafe, action.Justification = true, "It only reads, or acts on what this case makes."
	}
	return action
}

// plain gives numbers a type that YAML does not write as text.
func plain(arguments any) (values scenario.Object) {
	_ = json.Unmarshal(jsonvalue.Encode(arguments), &values) // it was JSON a moment ago
	return values
}

package campaign_test

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// changing has a tool "shape" whose third call changes the server, which says so before or after its result.
// The function gives the tool's definition and its result, before and after.
func changing(tellsFirst bool, state func(changed bool) (definition, result scenario.Object)) *trial {
	tr := on(scripted.Tool{Name: "shape"}).with(func(o *campaign.Options) { o.Rules = rules.All() })
	tr.Handle = func(c *scripted.Call) bool {
		calls, _ := c.Memory["calls"].(int)
		switch {
		case c.Kind != scenario.RequestKind:
			return false
		case c.Method == "initialize":
			c.Result(scenario.Object{"protocolVersion": "2025-11-25", "serverInfo": scenario.Object{"name": "a", "version": "1"},
				"capabilities": scenario.Object{"tools": scenario.Object{"listChanged": true}}})
		case c.Method == "tools/list":
			definition, _ := state(calls >= 3)
			definition["name"], definition["inputSchema"] = "shape", scenario.Object{"type": "object"}
			c.Result(scenario.Object{"tools": []any{definition}})
		case c.Tool() == "shape":
			c.Memory["calls"] = calls + 1
			_, result := state(calls >= 3)
			messages := []any{jsonrpc.NewResult(c.ID, result)}
			if notice := any(jsonrpc.NewNotification("notifications/tools/list_changed", nil)); calls == 2 && tellsFirst {
				messages = []any{notice, messages[0]}
			} else if calls == 2 {
				messages = append(messages, notice)
			}
			for _, m := range messages {
				c.Send(m)
			}
		default:
			return false
		}
		return true
	}
	return tr
}

func shaped(promised, given string) (definition, result scenario.Object) {
	schema := scenario.Object{"type": "object", "required": []any{promised}}
	text := scenario.Object{"type": "text", "text": `{"` + given + `":1}`}
	return scenario.Object{"annotations": scenario.Object{"readOnlyHint": true}, "outputSchema": schema},
		scenario.Object{"content": []any{text}, "structuredContent": scenario.Object{given: 1}}
}

func TestAResultIsJudgedByTheSchemaInForce(t *testing.T) {
	member := map[bool]string{false: "old", true: "new"}
	for _, tellsFirst := range []bool{true, false} {
		sound := changing(tellsFirst, func(changed bool) (_, _ scenario.Object) { return shaped(member[changed], member[changed]) })
		r := sound.run(t)
		expect(t, "a tool that follows its new schema", inTools(r), "")
		expect(t, "unconfirmed", len(r.Unconfirmed), 0)

		behind := changing(tellsFirst, func(changed bool) (_, _ scenario.Object) { return shaped(member[changed], "old") })
		expect(t, "a tool that keeps to its old schema", inTools(behind.run(t)), "tools.output-schema-honoured shape high")
	}
}

func TestTheGuardSeesNewAnnotations(t *testing.T) {
	for _, after := range []scenario.Object{{}, {"readOnlyHint": false}, {"readOnlyHint": true, "destructiveHint": true}} {
		tr := changing(true, func(changed bool) (_, _ scenario.Object) {
			definition, result := shaped("a", "a")
			if changed {
				definition["annotations"] = after
			}
			return definition, result
		})
		tr.run(t)
		expect(t, "calls", tr.calls("shape"), 3)
	}
}

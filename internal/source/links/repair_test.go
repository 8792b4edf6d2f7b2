package links_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// schemaOf takes "name type", followed by ? if it is optional, and then perhaps a description.
func schemaOf(arguments ...string) string {
	properties, required := scenario.Object{}, []any{}
	for _, argument := range arguments {
		words := strings.Fields(argument)
		kind, optional := strings.CutSuffix(words[1], "?")
		properties[words[0]] = scenario.Object{"type": kind, "description": strings.Join(words[2:], " ")}
		if !optional {
			required = append(required, words[0])
		}
	}
	return jsonvalue.Text(scenario.Object{"type": "object", "properties": properties, "required": required})
}

// refusing returns a tool that fails with what check returns, unless that is empty.
func refusing(name, schema string, check func(argument func(string) string) string) scripted.Tool {
	return scripted.Tool{Name: name, Writes: true, Schema: schema, Call: func(c *scripted.Call) {
		refusal := check(func(name string) string {
			if c.Argument(name) == nil {
				return ""
			}
			return fmt.Sprint(c.Argument(name))
		})
		if refusal == "" {
			c.Say("ok")
		} else {
			c.Fail(refusal)
		}
	}}
}

func unless(holds bool, refusal string) string {
	if holds {
		return ""
	}
	return refusal
}

// remembering returns a tool that keeps the values of its argument, and what it has kept.
func remembering(name, argument string) (scripted.Tool, map[string]bool) {
	kept := map[string]bool{}
	return refusing(name, schemaOf(argument+" string"), func(get func(string) string) string {
		kept[get(argument)] = true
		return ""
	}), kept
}

func expectSuccess(t *testing.T, tools ...scripted.Tool) {
	t.Helper()
	got := study(t, &scripted.Server{Tools: tools}, scenario.World{Clean: true}, nil)[tools[0].Name]
	if got.Calls == nil {
		t.Errorf("%s never succeeded: %s", got.Tool, got.Refusal)
	}
}

func TestAListAfterSeveralWordsIsFollowed(t *testing.T) {
	expectSuccess(t, refusing("draw", schemaOf("shape_type string"), func(get func(string) string) string {
		return unless(get("shape_type") == "arrow", `{"error": "Unsupported type. Available shape types: arrow, cloud"}`)
	}))
}

func TestAnArgumentThatARefusalAsksForIsAdded(t *testing.T) {
	create, sheets := remembering("create_sheet", "name")
	expectSuccess(t, refusing("set_filter", schemaOf("sheet string", "range string?"), func(get func(string) string) string {
		if !sheets[get("sheet")] {
			return fmt.Sprintf("Sheet '%s' not found.", get("sheet"))
		}
		return unless(get("range") != "", fmt.Sprintf("Sheet '%s' has no filter; give `range`.", get("sheet")))
	}), create)
}

func TestAGuessThatChangesNothingIsTakenBack(t *testing.T) {
	schema := schemaOf("a_size integer", "b_size integer", "mode integer")
	expectSuccess(t, refusing("tune", schema, func(get func(string) string) string {
		return unless(get("a_size")+get("b_size")+get("mode") == "110", "No.")
	}))
}

func TestAnArgumentAfterManyOptionsIsFilled(t *testing.T) {
	create, sheets := remembering("create_sheet", "name")
	var options []string
	for i := range 40 {
		options = append(options, fmt.Sprintf("option%d boolean?", i))
	}
	schema := fmt.Sprintf(`{"type":"object","properties":{"layout":%s,"sheet":{"type":"string"}},"required":["sheet"]}`,
		schemaOf(options...))
	expectSuccess(t, refusing("set_layout", schema, func(get func(string) string) string {
		return unless(sheets[get("sheet")] && get("layout") == "", "No.")
	}), create)
}

func TestATextThatSaysWhereIsOneThatIsStored(t *testing.T) {
	add, texts := remembering("add_line", "text")
	schema := schemaOf("header_text string", "new_text string")
	expectSuccess(t, refusing("replace_below_header", schema, func(get func(string) string) string {
		return unless(texts[get("header_text")], "No.")
	}), add)
}

func TestASpanEndsAfterItsStart(t *testing.T) {
	schema := schemaOf("start_row integer", "end_row integer", "start_col integer", "end_col integer")
	expectSuccess(t, refusing("merge", schema, func(get func(string) string) string {
		return unless(get("start_row") < get("end_row") && get("start_col") < get("end_col"), "No.")
	}))
}

func TestAFileOfAnotherTypeIsNotOffered(t *testing.T) {
	create, _ := remembering("create_workbook", "path")
	load := refusing("load", schemaOf("path string A .csv file."), func(get func(string) string) string {
		if path.Ext(get("path")) == ".xlsx" {
			t.Errorf("load was given %s", get("path"))
		}
		return "No."
	})
	study(t, &scripted.Server{Tools: []scripted.Tool{create, load}}, scenario.World{Clean: true}, nil)
}

func TestAToolWaitsForWhatItNeeds(t *testing.T) {
	create, sheets := remembering("create_sheet", "name")
	calls := 0
	expectSuccess(t, refusing("add_row", schemaOf("sheet string"), func(get func(string) string) string {
		calls++
		return unless(sheets[get("sheet")], "No.")
	}), create)
	if calls > 2 {
		t.Errorf("add_row was called %d times; once to try it and once to observe it are enough", calls)
	}
}

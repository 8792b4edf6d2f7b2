package lab

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const crashRule = "crash.process-exit"

// trap is a defect with a tool of its own, which dies on the arguments that spring it.
func trap(name, toolName, input, smallest string, springs func(arguments object) bool) *Defect {
	return &Defect{Name: name, Rule: crashRule, Smallest: []string{toolName + " " + smallest}, Setup: func(s *Server) {
		s.tools = append(s.tools, &tool{name: toolName, description: "Do a chore.", input: schemaOf(input),
			run: func(_ *Call, arguments object) (object, *failure) {
				if springs(arguments) {
					panic(name)
				}
				return textResult("Done."), nil
			}})
	}}
}

// These defects lie behind validation: only valid arguments of a certain kind reach them.
func depthDefects() []*Defect {
	return []*Defect{
		trap("two-values-crash", "export_report", `{"type":"object","required":["format","compression"],"properties":{
			"format":{"enum":["csv","json","xml","html","xlsx","pdf"]},"compression":{"enum":["none","gzip","brotli","zstd","zip"]},
			"title":{"type":"string"},"copies":{"type":"integer","minimum":1}}}`,
			`{"compression":"zstd","format":"xlsx"}`,
			func(a object) bool { return a["format"] == "xlsx" && a["compression"] == "zstd" }),
		trap("three-values-crash", "print_label", `{"type":"object","properties":{"paper":{"enum":["a4","a5","letter","legal"]},
			"tray":{"enum":["top","middle","bottom"]},"duplex":{"type":"boolean"},"caption":{"type":"string"}}}`,
			`{"duplex":true,"paper":"legal","tray":"middle"}`,
			func(a object) bool { return a["paper"] == "legal" && a["tray"] == "middle" && a["duplex"] == true }),
		trap("pattern-behind-one-of-crash", "check_payment", `{"type":"object","required":["payment"],"properties":{"payment":{"oneOf":[
			{"type":"object","required":["card"],"properties":{"card":{"type":"string","pattern":"^\\d{16}$"}},"additionalProperties":false},
			{"type":"object","required":["voucher"],"properties":{"voucher":{"type":"string","pattern":"^(GIFT|PROMO)-[A-Z]{3}-\\d{2,6}$"},
				"memo":{"type":"string"}},"additionalProperties":false}]}}}`,
			`{"payment":{"voucher":"PROMO-AAA-00"}}`,
			func(a object) bool { return strings.HasPrefix(jsonvalue.String(a, "payment", "voucher"), "PROMO") }),
		trap("conditional-member-crash", "plan_delivery", `{"type":"object","required":["way"],"properties":{"way":{"enum":["pickup","post","freight"]}},
			"if":{"properties":{"way":{"const":"freight"}}},
			"then":{"required":["pallets"],"properties":{"pallets":{"type":"integer","minimum":6,"maximum":60,"multipleOf":6}}}}`,
			`{"pallets":42,"way":"freight"}`,
			func(a object) bool {
				pallets, _ := jsonvalue.Int(a, "pallets")
				return a["way"] == "freight" && pallets > 40
			}),
		trap("upper-bound-crash", "read_register", `{"type":"object","required":["index"],"properties":{"index":{"type":"integer","minimum":0,"maximum":4096}}}`,
			`{"index":4096}`,
			func(a object) bool {
				index, _ := jsonvalue.Int(a, "index")
				return index == 4096
			}),
		trap("large-number-crash", "convert_heat", `{"type":"object","required":["degrees"],"properties":{"degrees":{"type":"integer"},"rounded":{"type":"boolean"}}}`,
			`{"degrees":32768}`,
			func(a object) bool {
				degrees, _ := jsonvalue.Float(a, "degrees")
				return degrees > 32767
			}),
		trap("absent-member-crash", "list_events", `{"type":"object","properties":{"low":{"type":"integer"},"high":{"type":"integer"},
			"reverse":{"type":"boolean"},"tag":{"type":"string"}}}`,
			`{"high":0,"reverse":true}`,
			func(a object) bool { return a["high"] != nil && a["low"] == nil && a["reverse"] == true }),
		trap("nested-null-byte-crash", "draw_chart", `{"type":"object","required":["series"],"properties":{"series":{"type":"array","items":{
			"type":"object","required":["value"],"properties":{"value":{"type":"number"},"label":{"type":"string"}}}}}}`,
			`{"series":[{"label":"\u0000","value":0}]}`,
			func(a object) bool {
				return slices.ContainsFunc(jsonvalue.Array(a, "series"), func(point any) bool { return strings.Contains(jsonvalue.String(point, "label"), "\x00") })
			}),
		trap("long-text-crash", "make_banner", `{"type":"object","required":["heading"],"properties":{"heading":{"type":"string"}}}`,
			`{"heading":"`+strings.Repeat("a", 256)+`"}`,
			func(a object) bool { return len([]rune(jsonvalue.String(a, "heading"))) > 255 }),
		trap("equal-items-crash", "rank_scores", `{"type":"object","required":["scores"],"properties":{"scores":{"type":"array","items":{"type":"integer"}}}}`,
			`{"scores":[0,0]}`,
			func(a object) bool {
				scores := jsonvalue.Array(a, "scores")
				return len(slices.CompactFunc(slices.Clone(scores), jsonvalue.Equal)) < len(scores)
			}),
		trap("recursive-filter-crash", "apply_filter", `{"type":"object","required":["filter"],"properties":{"filter":{"$ref":"#/$defs/filter"}},
			"$defs":{"filter":{"type":"object","properties":{"word":{"type":"string"},"not":{"$ref":"#/$defs/filter"}},"additionalProperties":false}}}`,
			`{"filter":{"not":{"not":{}}}}`,
			func(a object) bool { return jsonvalue.Has(a, "filter", "not", "not") }),
		{Name: "value-named-by-refusal-crash", Rule: crashRule, Smallest: []string{`sort_list {"method":"natural"}`},
			Setup: withTextTool("sort_list", "Sort the list.", "method", func(method string) object {
				if method == "natural" {
					panic("natural order has no comparer")
				} else if method != "plain" && method != "numeric" {
					return toolError("The method must be one of: plain, numeric, natural.")
				}
				return textResult("Sorted.")
			})},
		{Name: "prompt-null-byte-crash", Rule: crashRule, Smallest: []string{`prompts/get {"name":"summarize","arguments":{"topic":"\u0000"}}`},
			Intercept: func(c *Call) bool {
				if c.Message.Method == "prompts/get" && c.Message.Text("params", "name") == "summarize" &&
					strings.Contains(c.Message.Text("params", "arguments", "topic"), "\x00") {
					panic("the topic holds a null byte")
				}
				return false
			}},
		{Name: "sdk-rejects-output", Rule: "tools.output-schema-honoured", Smallest: []string{`average {"numbers":[],"trimmed":true}`}, Setup: addAverage},
	}
}

// addAverage adds a tool whose output its SDK would reject for one kind of input.
func addAverage(s *Server) {
	s.tools = append(s.tools, &tool{name: "average", description: "Average some numbers.",
		input:  schemaOf(`{"type":"object","required":["numbers"],"properties":{"numbers":{"type":"array","items":{"type":"number"}},"trimmed":{"type":"boolean"}}}`),
		output: schemaOf(`{"type":"object","required":["mean"],"properties":{"mean":{"type":"number"}}}`),
		run: func(c *Call, arguments object) (object, *failure) {
			if len(jsonvalue.Array(arguments, "numbers")) == 0 && arguments["trimmed"] == true {
				return toolError("Output validation error: mean is NaN"), nil
			}
			return structuredResult(c, object{"mean": 1}), nil
		}})
}

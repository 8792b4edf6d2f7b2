package shrink

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func schemaWith(properties string, required ...string) *generate.Schema {
	document := `{"type":"object","properties":{` + properties + `},"required":` + jsonvalue.Text(required) + `}`
	return generate.For(jsonvalue.Object(jsonvalue.MustParse(document)))
}

func TestShrinkReachesTheExactMinimum(t *testing.T) {
	number := func(test func(float64) bool) func(any) bool {
		return func(value any) bool {
			number, ok := jsonvalue.Float(value, "x")
			return ok && test(number)
		}
	}
	holds := func(part string) func(any) bool {
		return func(value any) bool { return strings.Contains(jsonvalue.Text(jsonvalue.Get(value, "x")), part) }
	}
	for _, c := range []struct {
		name, schema, from, want string
		shows                    func(any) bool
	}{
		{"threshold", `{"type":"integer"}`, `1e308`, `1001`, number(func(n float64) bool { return n > 1000 })},
		{"negative", `{"type":"integer"}`, `-9223372036854775808`, `-2147483649`, number(func(n float64) bool { return n < -1<<31 })},
		{"sign", `{"type":"integer"}`, `-700`, `10`, number(func(n float64) bool { return n*n >= 100 })},
		{"multiple", `{"type":"integer","multipleOf":7,"minimum":14}`, `7000`, `105`, number(func(n float64) bool { return n > 100 })},
		{"least bound", `{"type":"number","minimum":5}`, `812.25`, `5`, number(func(float64) bool { return true })},
		{"fraction", `{"type":"number"}`, `812.257`, `0.5`, number(func(n float64) bool { return n != float64(int(n)) })},
		{"character", `{"type":"string"}`, `"garden notes, 東京!"`, `"京"`, holds("京")},
		{"least length", `{"type":"string","minLength":4}`, `"report%budget"`, `"aaa%"`, holds("%")},
		{"pattern", `{"type":"string","pattern":"^[A-Z]{2}-\\d{2,9}$"}`, `"QZ-48213"`, `"AZ-00"`, holds("Z")},
		{"format", `{"type":"string","format":"date"}`, `"2019-07-23"`, `"2024-02-29"`, holds("")},
		{"format stays whole", `{"type":"string","format":"date"}`, `"2019-07-23"`, `"2019-07-23"`, holds("07")},
		{"respelled path", `{"type":"string","format":"path"}`, `"‹r1›/././//a.txt"`, `"‹r1›/a.txt"`, holds("a.txt")},
		{"option", `{"enum":["a","b","c","d"]}`, `"d"`, `"b"`, func(value any) bool { return !holds("a")(value) }},
		{"items", `{"type":"array","items":{"type":"integer"},"minItems":2}`, `[5,81,33,7,9]`, `[0,33]`, holds("33")},
		{"unique items", `{"type":"array","items":{"type":"integer"},"uniqueItems":true}`, `[50,81,33]`, `[0,1]`, holds(",")},
		{"equal items", `{"type":"array","items":{"type":"integer"}}`, `[81,81,5]`, `[0,0]`, func(value any) bool {
			items := jsonvalue.Array(value, "x")
			return len(items) > 1 && jsonvalue.Equal(items[0], items[1])
		}},
		{"members", `{"type":"object","required":["a"]}`, `{"a":"text","b":2,"c":[true],"d":4}`, `{"a":"","c":[]}`, holds(`"c"`)},
		{"depth", `{}`, strings.Repeat("[", 100) + strings.Repeat("]", 100), `[[[[]]]]`, holds("[[[[")},
		{"one broken constraint", `{"type":"object","required":["a","b"],"properties":{"a":{"maximum":9},"b":{"minLength":2}}}`,
			`{"a":500,"b":"budget"}`, `{"a":10,"b":"aa"}`, func(value any) bool {
				a, _ := jsonvalue.Float(value, "x", "a")
				return a > 9
			}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := schemaWith(`"x":`+c.schema+`,"extra":{"type":"string"}`, "x")
			from, attempts := jsonvalue.MustParse(`{"extra":"idle","x":`+c.from+`}`), 0
			got := Value(s, from, func(value any) bool {
				if attempts++; s.Accepts(from) && !s.Accepts(value) {
					t.Errorf("tried the invalid %s", jsonvalue.Text(value))
				}
				return c.shows(value)
			})
			if want := `{"x":` + c.want + `}`; jsonvalue.Text(got) != want || attempts > 80 {
				t.Errorf("got %s in %d attempts, want %s", jsonvalue.Text(got), attempts, want)
			}
		})
	}
}

func TestShrinkNeverStraysFromWhatTheRunOwns(t *testing.T) {
	s := schemaWith(`"path":{"type":"string"},"url":{"type":"string"},"feed":{"default":"https://example.com/a"},"email":{"type":"string"},
		"command":{"type":"string"},"sql":{"type":"string"},"timeout":{"type":"integer","default":60}`, "path", "url", "email", "command", "sql")
	const scratch, listener, nowhere = "‹roots›", "‹listener›", "shakedown.invalid"
	const statement = "DELETE FROM notes WHERE id = 7"
	from := map[string]any{"path": scratch + "/" + generate.OwnPrefix + "a\x00b", "url": "http://" + listener + "/a\x00b", "email": "a\x00b@" + nowhere,
		"command": "echo shakedown", "sql": statement, "timeout": jsonvalue.MustParse("0"), "feed": "http://" + listener}
	got := Value(s, from, func(value any) bool {
		text := func(name string) string { return jsonvalue.String(value, name) }
		if !strings.Contains(text("path"), generate.OwnPrefix) || !strings.HasPrefix(text("url"), "http://"+listener+"/") || !strings.HasSuffix(text("email"), "@"+nowhere) ||
			text("command") != "" && !strings.HasPrefix(text("command"), "echo ") || strings.HasPrefix(text("sql"), "DEL") && text("sql") != statement ||
			!jsonvalue.Has(value, "timeout") || !strings.Contains(text("feed"), listener) {
			t.Errorf("tried %s", jsonvalue.Text(value))
		}
		return strings.Contains(text("path"), "\x00") && strings.Contains(text("url"), "\x00") && strings.Contains(text("email"), "\x00") &&
			strings.Contains(text("command"), "sh") && strings.Contains(text("sql"), "DELETE")
	})
	if jsonvalue.String(got, "path") != scratch+"/"+generate.OwnPrefix+"\x00" || jsonvalue.String(got, "url") != "http://"+listener+"/\x00" {
		t.Errorf("got %s", jsonvalue.Text(got))
	}
}

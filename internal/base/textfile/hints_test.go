package textfile

import (
	"strings"
	"testing"
)

func TestUsualSlipsAreNamed(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"a.json", `{"command": "C:\Users\me"}`, "a.json:1:13: not valid JSON: invalid literal: \"C:\\Users\\me\"; write each backslash twice"},
		{"a.json", `{“a”: 1}`, "straight double quotes"},
		{"a.json", `{'a': 1}`, "straight double quotes"},
		{"a.json", "{\n\u00a0\"a\": 1}", "no-break space"},
		{"a.json", `"mcpServers": {}`, "put { and } around"},
		{"a.yaml", "a: 1\nb:\u00a02\nc: 3\n", "a.yaml:2:3: not valid YAML: this is a no-break space"},
		{"a.yaml", "a: 1\nb: Z\xfcrich\n", "a.yaml:2:5: the byte 0xFC is not UTF-8"},
	} {
		if _, err := ParseTree(c.file, []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %s", c.text, err, c.want)
		}
	}
}

func TestANestedKeyGetsASuggestion(t *testing.T) {
	var into struct {
		Steps []struct {
			Message string `json:"message"`
		} `json:"steps"`
	}
	const want = `a.json:1:13: unknown key "mesage"; did you mean "message"?`
	if err := DecodeJSON("a.json", []byte(`{"steps": [{"mesage": ""}]}`), &into, true); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

package snapshot

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestTheOrderOfListingLeavesNoMark(t *testing.T) {
	a, b := scenario.Object{"name": "a", "size": json.Number("9007199254740993")}, scenario.Object{"name": "b <&>"}
	first, _ := Of(&scenario.Server{Tools: []scenario.Object{a, b}}).Encode()
	second, _ := Of(&scenario.Server{Tools: []scenario.Object{b, a}}).Encode()
	read, err := Parse("s.json", first)
	if err != nil {
		t.Fatal(err)
	}
	again, _ := read.Encode()
	if !bytes.Equal(first, second) || !bytes.Equal(first, again) {
		t.Errorf("they differ:\n%s\n%s\n%s", first, second, again)
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for _, c := range [][2]string{
		{`[]`, `s.json:1:1: this is not a snapshot`},
		{`{"tools":[]}`, `s.json:1:1: a snapshot needs "formatVersion"`},
		{`{"formatVersion":2,"other":1}`, `s.json:1:18: this Shakedown reads format version 1, not 2`},
		{`{"formatVersion":1,"tool":[]}`, `s.json:1:20: unknown key "tool"; did you mean "tools"?`},
		{`{"formatVersion":1,"tools":[],"revision":"25.11.2025"}`, `revision must be written like 2025-11-25`},
		{`{"formatVersion":1,"tools":{}}`, `s.json:1:28: tools must be a list, not a map`},
		{`{"formatVersion":1,"tools":[{"namme":"a"}]}`, `unknown key "namme"; did you mean "name"?`},
		{`{"formatVersion":1,"tools":[{"name":"a","input_schema":{}}]}`, `did you mean "inputSchema"?`},
		{`{"formatVersion":1,"tools":[{"name":1}]}`, `s.json:1:37: name must be text`},
	} {
		if _, err := Parse("s.json", []byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want %s", c[0], err, c[1])
		}
	}
}

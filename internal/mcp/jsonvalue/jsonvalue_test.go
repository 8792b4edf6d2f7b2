package jsonvalue

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
)

func TestTextsSurviveARoundTrip(t *testing.T) {
	for _, text := range []string{
		`null`, `[true,false,[],{}]`, `9007199254740993`, `1.0`, `-0`, `1e9999999`, `"<a>&\"\n\u0000é"`,
		`{"jsonrpc":"2.0","id":1,"method":"m","params":{"name":"n","arguments":{"a":1,"b":2},"_meta":{}}}`,
	} {
		if got := Text(MustParse(text)); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestDecodeTellsWhatItWouldHide(t *testing.T) {
	doc, err := Decode([]byte(`{"a":1,"b":[[{}]],"\u0061":2}`))
	if last, _ := Int(doc.Value, "a"); err != nil || last != 2 {
		t.Errorf("a is %d, %v", last, err)
	}
	if doc.Depth != 4 || !slices.Equal(doc.DuplicateKeys, []string{"a"}) {
		t.Errorf("%+v", doc)
	}
	if next, _ := Decode([]byte(`1`)); next.Depth != 0 || next.DuplicateKeys != nil {
		t.Errorf("the next text inherited %+v", next)
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, text := range []string{``, `{`, `[1,]`, `{"a"}`, `1 2`, `{} x`, `NaN`, `01`} {
		if value, err := Parse([]byte(text)); err == nil || value != nil {
			t.Errorf("%q gave %v", text, value)
		}
	}
	nested := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	if _, err := Parse(nested(limit.Depth.Get())); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Parse(nested(limit.Depth.Get() + 1)); !errors.Is(err, ErrTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestEqual(t *testing.T) {
	for pair, want := range map[string]bool{
		`[1, 1.0]`: true, `[100, 1e2]`: true, `[{"a":1,"b":[2]}, {"b":[2.0],"a":1}]`: true,
		`[9007199254740992, 9007199254740993]`: false, `[1, "1"]`: false, `[null, false]`: false, `[0, null]`: false,
		`[{"a":null}, {}]`: false, `[[1,2], [2,1]]`: false, `[1e9999999, 1e9999998]`: false, `[[], {}]`: false,
	} {
		values := Array(MustParse(pair))
		if Equal(values[0], values[1]) != want || Equal(values[1], values[0]) != want {
			t.Errorf("%s: want %v", pair, want)
		}
	}
}

func TestLookupAndTypes(t *testing.T) {
	value := MustParse(`{"a":[null,2.0,2.5,1e30,"x"]}`)
	for pointer, want := range map[string]string{
		"": "object", "/a": "array", "/a/0": "null", "/a/1": "integer", "/a/2": "number", "/a/4": "string",
		"/a/5": "", "/a/-1": "", "/a/x": "", "/a/4/0": "", "/b": "",
	} {
		got := ""
		if found, exists := Lookup(value, Path(pointer)...); exists {
			got = Type(found)
		}
		if got != want {
			t.Errorf("%s: %q, want %q", pointer, got, want)
		}
	}
	for index, want := range map[string]bool{"1": true, "2": false, "3": false, "4": false} {
		if _, got := Int(value, "a", index); got != want {
			t.Errorf("Int of item %s: %v", index, got)
		}
	}
}

func TestWithLeavesTheOriginal(t *testing.T) {
	const original = `{"a":[1,{"b":2}]}`
	value := MustParse(original)
	for _, c := range []struct {
		pointer     string
		replacement any
		want        string
	}{
		{"/a/1/b", 3, `{"a":[1,{"b":3}]}`}, {"/a/0", Remove, `{"a":[{"b":2}]}`}, {"/a/1/b", Remove, `{"a":[1,{}]}`},
		{"/c/d", nil, `{"a":[1,{"b":2}],"c":{"d":null}}`}, {"/a/9", 3, original}, {"", 3, `3`},
	} {
		if got := Text(With(value, Path(c.pointer), c.replacement)); got != c.want {
			t.Errorf("%s: %s, want %s", c.pointer, got, c.want)
		}
	}
	Object(Clone(value), "a", "1")["b"] = 4
	if Text(value) != original {
		t.Errorf("the original became %s", Text(value))
	}
}

func TestWalkGivesPointersThatLeadBack(t *testing.T) {
	value := MustParse(`{"b":[1],"a/~1":{"":2}}`)
	var pointers []string
	Walk(value, func(path []string, found any) {
		pointers = append(pointers, Pointer(path))
		if !Equal(Get(value, Path(Pointer(path))...), found) {
			t.Errorf("%s leads elsewhere", Pointer(path))
		}
	})
	if want := []string{"", "/a~1~01", "/a~1~01/", "/b", "/b/0"}; !slices.Equal(pointers, want) {
		t.Errorf("%q, want %q", pointers, want)
	}
}

func TestClipKeepsCharactersWhole(t *testing.T) {
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abcd…", "abcé": "abc…", "a\xff": "a\uFFFD"} {
		if got := Clip(text, 4); got != want {
			t.Errorf("%q: %q, want %q", text, got, want)
		}
	}
}

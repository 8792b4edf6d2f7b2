package state

import (
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
)

func TestAnItemOnTwoPages(t *testing.T) {
	for _, each := range []struct {
		name, before, afterwards string
		want                     rule.Severity
	}{
		{"the list stayed", `["a","b"]`, `["a","b"]`, rule.Medium},
		{"something came in between", `["a"]`, `["b","a"]`, ""},
		{"something went in between", `["a","b"]`, `["a"]`, ""},
		{"the first page is the whole list", "", `["a"]`, rule.Medium},
		{"the order may have changed", "", `["a","b"]`, ""},
		{"the item is another", "", `["b"]`, ""},
	} {
		r := record(marks.Page)
		read := func(role marks.Role, argument, answer string, notes ...string) {
			x := r.call(role, "read", argument, answer)
			x.Step.Label = marks.Label{Kind: marks.Page, Series: "zqaaaaa", Role: role, Notes: notes}.String()
		}
		if each.before != "" {
			read(marks.Before, "all", each.before, "2")
		}
		read(marks.Act, "first", `["a"]`, "1", "0")
		read(marks.Act, "second", `["a"]`, "1", "1")
		read(marks.After, "all", each.afterwards, "2")
		if got := r.verdict(paging); got != each.want {
			t.Errorf("%s: got %q, want %q", each.name, got, each.want)
		}
	}
}

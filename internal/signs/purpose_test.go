package signs

import (
	"strings"
	"testing"
)

func TestPurpose(t *testing.T) {
	for _, each := range []struct{ name, description, want string }{
		{"create_entities", "", "create entity"},
		{"noteDelete", "", "delete note"},
		{"write_data_to_excel", "", "put data"},
		{"search_and_replace", "", "change "},
		{"find_by_commit", "", "read "},
		{"git_log", "Shows the commit logs", "read git"},
		{"git_create_branch", "", "create branch"},
		{"listBranches", "", "read branch"},
		{"frobnicate", "Removes a widget", "delete frobnicate"},
		{"merge_cells", "", "act merge cell"},
		{"", "", "act "},
	} {
		verb, thing := Purpose(each.name, each.description)
		if got := string(verb) + " " + strings.Join(thing, " "); got != each.want {
			t.Errorf("%s: got %q, want %q", each.name, got, each.want)
		}
	}
}

func TestUncaughtTellsAnExceptionFromARefusal(t *testing.T) {
	for text, want := range map[string]bool{
		"Error executing tool get_note: 'title'":                    true,
		"Error executing tool get_note: None":                       true,
		"Error executing tool get_note: 7":                          true,
		"Error executing tool get_note":                             true,
		"Error calling tool 'get_note': list index out of range":    true,
		"Cannot read properties of undefined (reading 'body')":      true,
		"Error executing tool get_note: Note 'a' was not found":     false,
		"Error executing tool get_note: 'sort' must be 'id' or 'x'": false,
		"'title' is a required property":                            false,
		"None of the notes match":                                   false,
	} {
		if Uncaught(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

func TestDebugFormIsNotMarkup(t *testing.T) {
	for text, want := range map[string]bool{
		"Row: <sqlite3.Row object at 0x7f3a2c1d9e50>": true,
		"<coroutine object fetch at 0x7f3a2c1d9e50>":  true,
		`Author: <git.Actor "T">`:                     true,
		"Got [object Promise]":                        true,
		"com.example.Note@1b6d3586":                   true,
		`<a href="x">, <Foo.Bar x="1">, <T>`:          false,
		"write to first.last@example.invalid":         false,
	} {
		if found := DebugForm(text); (found != "") != want {
			t.Errorf("%q: found %q", text, found)
		}
	}
}

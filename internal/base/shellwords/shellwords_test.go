package shellwords

import (
	"slices"
	"testing"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		`node  server.js`:                   {"node", "server.js"},
		`a "b c" 'd "e"' f\ g "" "h\"i"`:    {"a", "b c", `d "e"`, "f g", "", `h"i`},
		`C:\tools\s.exe --dir=C:\data\`:     {`C:\tools\s.exe`, `--dir=C:\data\`},
		"a \\\n  $HOME $(id) x?a=1&b=2 '|'": {"a", "$HOME", "$(id)", "x?a=1&b=2", "|"},
		`cd app && node s.js`:               nil,
		`node "s.js`:                        nil,
	} {
		if got, err := Split(line); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s gave %q, %v; want %q", line, got, err, want)
		}
	}
}

func TestQuote(t *testing.T) {
	for word, want := range map[string]string{"a/b.js": "a/b.js", "": "''", "$(id) *": "'$(id) *'", "it's": `'it'\''s'`} {
		got := Quote(word)
		if words, err := Split(got); got != want || !slices.Equal(words, []string{word}) {
			t.Errorf("%q gave %s, which splits into %q, %v; want %s", word, got, words, err, want)
		}
	}
}

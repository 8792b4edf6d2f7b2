package textfile

import (
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const want = `{"name":"café","seed":18446744073709551615,"spec":"2025-11-25","tools":["a*",true,null,1.50]}`
	sources := map[string]string{
		"c.yaml": "# a comment\n---\nname: café\nseed: 18446744073709551615\nspec: 2025-11-25 # a date\ntools:\n  - a*\n  - True\n  - ~\n  - 1.50\n",
		"c.json": "// a comment\n{\"name\": \"café\", /* big */ \"seed\": 18446744073709551615,\n\t\"spec\": \"2025-11-25\", \"tools\": [\"a*\", true, null, 1.50,],}",
		"c.yml":  "{name: café, seed: 18446744073709551615, spec: 2025-11-25, tools: ['a*', true, null, 1.50]}",
	}
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(text)
			return encoded
		}
	}
	savings := map[string]func(string) string{
		"clean":     func(text string) string { return text },
		"BOM":       func(text string) string { return "\uFEFF" + text },
		"CRLF":      func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16 LE": utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE": utf16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, source := range sources {
		for saving, save := range savings {
			tree, err := ParseTree(name, Normalize([]byte(save(source))))
			if err != nil {
				t.Errorf("%s, %s: %v", name, saving, err)
			} else if got, _ := json.Marshal(tree.Value()); string(got) != want {
				t.Errorf("%s, %s: read %s", name, saving, got)
			}
		}
	}
}

func TestYAMLValues(t *testing.T) {
	for source, want := range map[string]string{
		"":                                 `null`,
		"# only a comment\n":               `null`,
		"a: [007, 0x1F, no, '5', !!str 5]": `{"a":["007","0x1F","no","5","5"]}`,
		"a: |\n  one\n  two\nb:\n":         `{"a":"one\ntwo\n","b":null}`,
		"a: &x {k: 1, l: 2}\nb:\n  <<: *x\n  l: 3": `{"a":{"k":1,"l":2},"b":{"k":1,"l":3}}`,
	} {
		tree, err := ParseTree("c.yaml", []byte(source))
		if got, _ := json.Marshal(tree.Value()); err != nil || string(got) != want {
			t.Errorf("%q gave %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestErrorsNameThePlaceAndCause(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"c.yaml", "seed: 1\n\nalowTools: []", `c.yaml:3:1: unknown key "alowTools"; did you mean "allowTools"?`},
		{"c.json", "{\n  \"allow_tools\": []}", `c.json:2:3: unknown key "allow_tools"; did you mean "allowTools"?`},
		{"c.yaml", "sede: 1", `did you mean "seed"?`},
		{"c.yaml", "colour: 1", `c.yaml:1:1: unknown key "colour"; use seed, allowTools`},
		{"c.yaml", "seed: 1\nseed: 2", `c.yaml:2:1: the key "seed" is also at c.yaml:1:1`},
		{"c.json", "{\"seed\": 1,\n\"seed\": 2}", `c.json:2:1: the key "seed" is also at c.json:1:2`},
		{"c.json", "{\n\"seed\" 1}", `c.json:2:8: not valid JSON`},
		{"c.yaml", "allowTools:\n\t- a", `c.yaml:2:1: not valid YAML: a line is indented with a tab`},
		{"c.yaml", "allowTools:\n  - *_note", `c.yaml:2:5: *_note is an alias`},
		{"c.yaml", "seed: 1\n---\nseed: 2", `a second YAML document`},
	} {
		tree, err := ParseTree(c.name, []byte(c.source))
		if err == nil {
			err = tree.CheckKeys("seed", "allowTools")
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v; want %s", c.source, err, c.want)
		}
	}
}

package marks

import (
	"encoding/json"
	"html"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func TestNoWayOfDisplayingSpoilsAValue(t *testing.T) {
	asJSON := func(text string) string {
		data, _ := json.Marshal(text)
		return string(data)
	}
	for name, display := range map[string]func(string) string{
		"as it is":      func(text string) string { return text },
		"JSON":          asJSON,
		"JSON in JSON":  func(text string) string { return asJSON(asJSON(text)) },
		"ASCII escapes": strconv.QuoteToASCII,
		"surrogates":    strings.NewReplacer("😀", `\ud83d\ude00`).Replace,
		"HTML":          html.EscapeString,
		"URL":           url.PathEscape,
		"CSV":           strings.NewReplacer(`"`, `""`).Replace,
		"Markdown":      strings.NewReplacer(`\`, `\\`, "$", `\$`, "(", `\(`, "\n", "<br>").Replace,
		"line numbers":  strings.NewReplacer("\n", "\n2\t").Replace,
		"upper case":    strings.ToUpper,
		"decomposed":    norm.NFD.String,
		"slug":          strings.NewReplacer(" ", "-", "(", "", ")", "", "$", "", "'", "", `\`, "").Replace,
		"shortened":     func(text string) string { return text[:5] + "…" },
	} {
		for _, awkward := range Awkwards {
			if awkward.Spoiled(display(awkward.Between("", ""))) {
				t.Errorf("%s spoils %s", name, awkward.Note)
			}
		}
	}
}

func TestEachValueCanBeSpoiled(t *testing.T) {
	careless := strings.NewReplacer("$$", "$", "'", "", "ë", "Ã«", `\n`, "\n", "\ntwo", "", "東東", "東\uFFFD")
	for _, awkward := range Awkwards {
		if !awkward.Spoiled(careless.Replace(awkward.Between("", ""))) {
			t.Errorf("%s passes", awkward.Note)
		}
	}
}

func TestRounded(t *testing.T) {
	for text, want := range map[string]string{
		`{"n":9107199254740992}`:                "9107199254740992",
		"n = 9.107199254740992e+15":             "9.107199254740992e+15",
		LargeInteger + " and 9107199254740992":  "",
		"a time such as 1767225600000000000 ns": "",
	} {
		if got := Rounded(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

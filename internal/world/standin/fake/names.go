package fake

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// The made-up values. The host is reserved for tests, so no real one is ever named.
const (
	Sample = "sample"
	link   = "https://stand-in.test/sample"
	moment = "2024-01-02T03:04:05Z"
	one    = json.Number("1")
)

var wordPattern = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// Words splits a name or a path into its words, in lower case.
func Words(name string) []string {
	const most = 32
	words := wordPattern.FindAllString(name, most)
	for i, word := range words {
		words[i] = strings.ToLower(word)
	}
	return words
}

func lastWord(name string) string {
	words := Words(name)
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// IsPlural says whether a name suggests a list.
func IsPlural(name string) bool {
	word := lastWord(name)
	return Singular(word) != word || slices.Contains([]string{"children", "list", "people"}, word)
}

// Singular returns the singular of an English noun, or the word as it is.
func Singular(word string) string {
	switch {
	case endsIn(word, "ss", "us", "is", "news", "alias") || len(word) < 3:
		return word
	case endsIn(word, "ies") && word != "movies":
		return strings.TrimSuffix(word, "ies") + "y"
	case endsIn(word, "ches", "shes", "xes", "sses", "tuses"):
		return strings.TrimSuffix(word, "es")
	}
	return strings.TrimSuffix(word, "s")
}

// Plural returns the plural of an English noun.
func Plural(noun string) string {
	switch {
	case endsIn(noun, "y") && !endsIn(noun, "ay", "ey", "oy"):
		return strings.TrimSuffix(noun, "y") + "ies"
	case endsIn(noun, "ch", "sh", "x", "s"):
		return noun + "es"
	}
	return noun + "s"
}

func endsIn(word string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) })
}

// byLastWord holds the value for a name, by the word in which it ends.
var byLastWord = func() map[string]any {
	values := map[string]any{}
	for value, words := range map[any]string{
		"1":                                    "id key sha number ref version",
		link:                                   "url uri href link website homepage permalink",
		moment:                                 "at time timestamp created updated modified published datetime",
		"2024-01-02":                           "date day",
		"sample@stand-in.test":                 "email",
		"00000000-0000-4000-8000-000000000001": "uuid guid",
		true:                                   "ok success succeeded done enabled active valid",
		false:                                  "archived deleted disabled private truncated locked draft more",
		one: `count total size length score rating price amount index position rank width height duration lat lng lon
			latitude longitude temp temperature humidity speed distance elevation year age page limit offset quantity
			percent ms seconds`,
	} {
		for word := range strings.FieldsSeq(words) {
			values[word] = value
		}
	}
	return values
}()

// Scalar returns the text, number or boolean that a member's name suggests.
func Scalar(name string) any {
	words := Words(name)
	if len(words) > 1 {
		switch words[0] {
		case "is", "has", "can":
			return false
		case "total", "num":
			return one
		}
	}
	if value, known := byLastWord[lastWord(name)]; known {
		return value
	}
	return Sample
}

// Text returns the text that a member's name suggests.
func Text(name string) string {
	switch value := Scalar(name).(type) {
	case string:
		return value
	case json.Number:
		return string(value)
	}
	return Sample
}

// LeadsOn says whether a member's presence would make a client ask for more, or believe in a failure.
func LeadsOn(name string) bool {
	words := Words(name)
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"next", "cursor", "continue", "continuation", "error", "errors", "err"}, word)
	})
}

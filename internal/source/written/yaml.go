package written

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

var (
	plainScalar = regexp.MustCompile(`^[\pL_/<][\pL\pN_./<>@=()+-]*([ :][\pL\pN_./<>@=()+-]+)*$`)
	// reserved are the words that some reader of YAML takes for something else.
	reserved = strings.Fields("true false null yes no on off y n")
)

// toYAML writes a value in block style with sorted keys. Unlike a marshaller it keeps each digit of a number.
func toYAML(value any) string {
	switch {
	case len(jsonvalue.Object(value)) > 0 || len(jsonvalue.Array(value)) > 0:
		return strings.TrimPrefix(afterKey(value, ""), "\n")
	case jsonvalue.Type(value) == "string":
		return strconv.Quote(jsonvalue.String(value)) + "\n"
	}
	return strings.TrimPrefix(afterKey(value, ""), " ")
}

// afterKey writes what follows a key's colon, up to the end of its last line. Further lines get the indent.
func afterKey(value any, indent string) string {
	var text strings.Builder
	switch v := value.(type) {
	case map[string]any:
		if len(v) == 0 {
			return " {}\n"
		}
		text.WriteString("\n")
		for _, key := range jsonvalue.Keys(v) {
			text.WriteString(indent + scalar(key) + ":" + afterKey(v[key], indent+"  "))
		}
	case []any:
		if len(v) == 0 {
			return " []\n"
		}
		text.WriteString("\n")
		for _, item := range v {
			text.WriteString(indent + "- " + strings.TrimLeft(afterKey(item, indent+"  "), " \n"))
		}
	case string:
		if !suitsBlock(v) {
			return " " + scalar(v) + "\n"
		}
		body, ended := strings.CutSuffix(v, "\n")
		text.WriteString(map[bool]string{true: " |\n", false: " |-\n"}[ended])
		for line := range strings.SplitSeq(body, "\n") {
			text.WriteString(strings.TrimRight(indent+line, " ") + "\n")
		}
	default:
		return " " + jsonvalue.Text(value) + "\n"
	}
	return text.String()
}

func scalar(text string) string {
	isReserved := slices.Contains(reserved, strings.ToLower(text)) || strings.Contains(text, "<<")
	if plainScalar.MatchString(text) && !isReserved {
		return text
	}
	return strconv.Quote(text)
}

// suitsBlock says whether a text has several lines, and would survive as a literal block in an editor.
func suitsBlock(text string) bool {
	body := strings.TrimSuffix(text, "\n")
	unprintable := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	tidy := body == strings.TrimSpace(body) && !strings.Contains(body, " \n")
	return tidy && strings.Contains(body, "\n") && !strings.ContainsFunc(body, unprintable)
}

package hosts

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// maxModestCall is the longest call whose result is not suspected of merely repeating it.
	maxModestCall = 1000
	// shortestLimit spares the many short results any further work.
	shortestLimit = 4000
	// leastLostWords is how much one form of a result must add to the other to count.
	leastLostWords = 8
)

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// modest says whether a call is one that a model might make: short, and not asking for a thousand of anything.
func modest(x *scenario.Exchange) bool {
	if len(x.Sent.Raw) > maxModestCall {
		return false
	}
	small := true
	jsonvalue.Walk(toolinfo.Arguments(x.Sent), func(_ []string, value any) {
		number, _ := jsonvalue.Float(value)
		small = small && number < 1000
	})
	return small
}

func observeResult(trace *scenario.Trace, x *scenario.Exchange) []observation {
	o, result := observer{tool: x.Tool}, x.Result()
	for i, block := range jsonvalue.Array(result, "content") {
		mediaType := jsonvalue.String(block, "mimeType")
		unusual := jsonvalue.String(block, "type") == "image" && mediaType != "" && !slices.Contains(imageTypes, mediaType)
		o.when(unusual, otherImage, "content", strconv.Itoa(i), "mimeType")
	}
	if !modest(x) {
		return o.seen
	}
	text := toolinfo.ResultText(result)
	if len(text) > shortestLimit {
		length := utf8.RuneCountInString(text)
		o.size(resultLength, length, "content")
		allowed, _ := jsonvalue.Int(trace.Server.Tool(x.Tool), "_meta", "anthropic/maxResultSizeChars")
		if length > allowed {
			o.size(resultTokens, length/charactersPerToken, "content")
		}
	}
	if structured := result["structuredContent"]; structured != nil && text != "" {
		o.compareForms(text, structured, toolinfo.Arguments(x.Sent))
	}
	// Other calls may have been held up by a case that overlaps or delays them on purpose.
	plain := x.Step.Label == toolinfo.MinimalCall && len(x.Upstream) == 0
	if plain && x.Latency.Seconds() > 1 && !toolinfo.MaySlowlyWork(trace, x) {
		o.size(replyTime, int(x.Latency.Milliseconds()))
	}
	return o.seen
}

// compareForms looks for a result whose text and structuredContent tell different things. Words of the
// arguments are no loss, since the model wrote them.
func (o *observer) compareForms(text string, structured, arguments any) {
	var plain any = text
	if parsed, err := jsonvalue.Parse([]byte(text)); err == nil {
		if jsonvalue.Equal(parsed, structured) {
			return
		}
		plain = parsed
	}
	given := wordsOf(arguments, true)
	mostlyLost := func(own, other map[string]bool) bool {
		lost := 0
		for word := range own {
			if !other[word] && !given[word] {
				lost++
			}
		}
		return lost >= leastLostWords && 3*lost > 2*len(own)
	}
	o.when(mostlyLost(wordsOf(plain, false), wordsOf(structured, true)), onlyInText, "content")
	o.when(mostlyLost(wordsOf(structured, false), wordsOf(plain, true)), onlyStructured, "structuredContent")
}

// wordsOf returns the words of a value's texts and numbers, and if asked those of its keys.
func wordsOf(value any, withKeys bool) map[string]bool {
	words := map[string]bool{}
	add := func(text string) {
		between := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
		for _, word := range strings.FieldsFunc(strings.ToLower(text), between) {
			words[word] = true
		}
	}
	jsonvalue.Walk(value, func(path []string, part any) {
		if withKeys && len(path) > 0 {
			add(path[len(path)-1])
		}
		if _, isNumber := jsonvalue.Float(part); isNumber {
			add(jsonvalue.Text(part))
		}
		add(jsonvalue.String(part))
	})
	return words
}

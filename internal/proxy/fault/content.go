package fault

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// minTraceableText is the length from which a text is unlikely to recur by chance.
const minTraceableText = 8

// contentKinds leave a response well formed, and change what it says.
var contentKinds = []*Kind{
	{Name: "truncate", Summary: "cut each text to keep characters", Params: []Param{integer("keep", "16", 0, math.MaxInt32)}, apply: truncate},
	{Name: "oversized", Summary: "pad it with this many bytes", Params: []Param{integer("bytes", "10485760", 1, 1<<30)}, apply: oversize},
	{Name: "corrupt", Summary: "make its values wrong, within the tool's outputSchema; an empty token makes texts plausible",
		Params: []Param{{Name: "token", Default: "\uFFFDCORRUPTED\uFFFD"}}, apply: corrupt},
}

// textPaths finds the texts of a tool's result, a resource or a prompt.
func textPaths(r *Response) (paths [][]string) {
	for _, place := range [][]string{{"content", "text"}, {"content", "resource", "text"}, {"contents", "text"}, {"messages", "content", "text"}} {
		for i := range jsonvalue.Array(r.Reply.Result(), place[0]) {
			path := slices.Concat([]string{"result", place[0], strconv.Itoa(i)}, place[1:])
			if _, isText := r.Reply.Get(path...).(string); isText {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func truncate(f *Fault, r *Response) *Effect {
	message, keep, changed := jsonvalue.Clone(r.Reply.Value), f.integer("keep"), false
	var planted []any
	for _, path := range textPaths(r) {
		if text := []rune(r.Reply.Text(path...)); len(text) > keep {
			setText(message, path, string(text[:keep]))
			changed = true
			if keep >= minTraceableText {
				planted = append(planted, Stump(text[:keep]))
			}
		}
	}
	if !changed {
		return nil
	}
	effect := replaced(message, fmt.Sprintf("texts cut to %d characters", keep))
	effect.Planted = planted
	return effect
}

// Stump is a planted text that is the start of a true one, so that only the whole of it is telling.
type Stump string

func setText(message any, path []string, text string) {
	jsonvalue.Object(message, path[:len(path)-1]...)["text"] = text
}

func oversize(f *Fault, r *Response) *Effect {
	const filler = "padding "
	size := f.integer("bytes")
	padding, path := strings.Repeat(filler, size/len(filler)+1)[:size], []string{"result", "_meta", "padding"}
	if texts := textPaths(r); len(texts) > 0 {
		path = texts[len(texts)-1]
	} else if r.Reply.Result() == nil {
		path = []string{"error", "message"}
	}
	return replaced(jsonvalue.With(r.Reply.Value, path, r.Reply.Text(path...)+padding), fmt.Sprintf("padded with %d bytes", size))
}

func corrupt(f *Fault, r *Response) *Effect {
	if jsonvalue.True(r.Reply.Result(), "isError") {
		return nil
	}
	c := corrupter{random: r.random, token: f.values["token"]}
	message := jsonvalue.Clone(r.Reply.Value)
	structured, hasStructured := r.Reply.Result()["structuredContent"]
	var wrong any
	if hasStructured {
		wrong = c.value(jsonvalue.Object(r.Tool, "outputSchema"), structured)
		jsonvalue.Object(message, "result")["structuredContent"] = wrong
	}
	for _, path := range textPaths(r) {
		// A text that repeats the structured result must go on agreeing with it, or it would give the fault away.
		text := r.Reply.Text(path...)
		parsed, err := jsonvalue.Parse([]byte(text))
		same := slices.IndexFunc(c.changes, func(ch change) bool { return ch.was == text || err == nil && jsonvalue.Equal(ch.was, parsed) })
		switch {
		case err == nil && hasStructured && jsonvalue.Equal(parsed, structured):
			text = jsonvalue.Text(wrong)
		case err == nil && hasStructured && jsonvalue.Equal(map[string]any{"result": parsed}, structured):
			text = jsonvalue.Text(jsonvalue.Get(wrong, "result"))
		case same >= 0:
			text = plain(c.changes[same].now)
		case err == nil:
			text = plain(c.value(nil, parsed))
		default:
			text = plain(c.value(nil, text))
		}
		setText(message, path, text)
	}
	if len(c.changes) == 0 {
		return nil
	}
	first := c.changes[0]
	effect := replaced(message, "")
	effect.Detail = fmt.Sprintf("%s became %s", jsonvalue.Text(first.was), jsonvalue.Text(first.now))
	if len(c.changes) > 1 {
		effect.Detail += fmt.Sprintf(", and %d more", len(c.changes)-1)
	}
	for _, ch := range c.changes {
		if ch.telling && !strings.Contains(string(r.frame()), plain(ch.now)) && !strings.Contains(jsonvalue.Text(r.Request.Value), plain(ch.now)) {
			effect.Planted = append(effect.Planted, ch.now)
		}
	}
	return effect
}

func plain(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	return jsonvalue.Text(value)
}

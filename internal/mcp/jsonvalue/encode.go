package jsonvalue

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Encode writes compact JSON with a fixed key order, envelope members first.
// A json.RawMessage is copied as it is, so it can carry what no Go string can.
func Encode(value any) []byte { return appendValue(make([]byte, 0, 256), value) }

// Text is Encode as a string.
func Text(value any) string { return string(Encode(value)) }

func appendValue(out []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, v)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case string:
		out, _ = jsontext.AppendQuote(out, v) // invalid UTF-8 is replaced, which is wanted
		return out
	case json.Number:
		return append(out, v...)
	case json.RawMessage:
		return append(out, v...)
	case []any:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendValue(out, item)
		}
		return append(out, ']')
	case map[string]any:
		return appendObject(out, v)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return append(out, "null"...)
	}
	return append(out, bytes.TrimSpace(text.Bytes())...)
}

func appendObject(out []byte, members map[string]any) []byte {
	keys := make([]string, 0, 8)
	for key := range members {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, func(a, b string) int { return cmp.Or(keyRank(a)-keyRank(b), cmp.Compare(a, b)) })
	out = append(out, '{')
	for i, key := range keys {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, key)
		out = appendValue(append(out, ':'), members[key])
	}
	return append(out, '}')
}

func keyRank(key string) int {
	switch key {
	case "jsonrpc":
		return 0
	case "id":
		return 1
	case "method", "name", "code":
		return 2
	case "_meta":
		return 4
	}
	return 3
}

// Indent writes any Go value as an indented JSON file, with HTML characters left as they are.
func Indent(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// Clip shortens a text to at most this many bytes and an ellipsis, and makes it valid UTF-8.
func Clip(text string, most int) string {
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

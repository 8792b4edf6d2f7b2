package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// SaveFile stores the bytes of a block, given in base64, and returns the words for where they went.
type SaveFile func(mediaType, encoded string) string

// Answer words a result for a person: each block of its content, then any structured content that adds to them.
func Answer(a *written.Answer, save SaveFile) string {
	if a.Error != nil {
		text := fmt.Sprintf("error %s: %s\n", jsonvalue.Text(a.Error["code"]), a.Text)
		if data := a.Error["data"]; data != nil {
			text += indented(data) + "\n"
		}
		return InertLines(text)
	}
	var parts []string
	messages := jsonvalue.Array(a.Result, "messages")
	for i, block := range a.Blocks() {
		text := blockText(block, save)
		if i < len(messages) {
			text = jsonvalue.String(messages[i], "role") + ": " + text
		}
		parts = append(parts, strings.TrimSuffix(text, "\n"))
	}
	if structured, present := a.Result["structuredContent"]; present && !repeats(structured, a.Text) {
		if len(parts) > 0 {
			parts = append(parts, "\nstructuredContent:")
		}
		parts = append(parts, indented(structured))
	}
	if len(parts) == 0 {
		return ""
	}
	return InertLines(strings.Join(parts, "\n")) + "\n"
}

// repeats says whether structured content is the text again, bare or as the only member of an object.
func repeats(structured any, text string) bool {
	parsed, err := jsonvalue.Parse([]byte(text))
	same := func(value any) bool {
		return jsonvalue.Equal(value, text) || err == nil && jsonvalue.Equal(value, parsed)
	}
	members := jsonvalue.Object(structured)
	if len(members) == 1 && same(members[jsonvalue.Keys(members)[0]]) {
		return true
	}
	return err == nil && jsonvalue.Equal(structured, parsed)
}

func indented(value any) string {
	data, _ := jsonvalue.Indent(value)
	return strings.TrimSuffix(string(data), "\n")
}

func blockText(block any, save SaveFile) string {
	kind, mediaType := cmp.Or(jsonvalue.String(block, "type"), "resource"), jsonvalue.String(block, "mimeType")
	encoded := cmp.Or(jsonvalue.String(block, "data"), jsonvalue.String(block, "blob"))
	switch {
	case jsonvalue.Has(block, "text"):
		return jsonvalue.String(block, "text")
	case jsonvalue.Has(block, "resource"):
		resource := jsonvalue.Get(block, "resource")
		return "[resource " + jsonvalue.String(resource, "uri") + "]\n" + blockText(resource, save)
	case kind == "resource_link":
		return "[link " + strings.TrimSpace(jsonvalue.String(block, "uri")+" "+jsonvalue.String(block, "name")) + "]"
	case encoded != "":
		return "[" + strings.TrimSpace(kind+" "+mediaType) + ": " + save(mediaType, encoded) + "]"
	}
	return jsonvalue.Text(block)
}

// Notification words one that tells of progress or carries a log message, and gives "" for any other.
func Notification(m *scenario.Message) string {
	switch m.Method {
	case "notifications/progress":
		amount := jsonvalue.Text(m.Get("params", "progress"))
		if total := m.Get("params", "total"); total != nil {
			amount += "/" + jsonvalue.Text(total)
		}
		return strings.TrimSpace("progress " + amount + " " + m.Text("params", "message"))
	case "notifications/message":
		data := cmp.Or(m.Text("params", "data"), jsonvalue.Text(m.Get("params", "data")))
		return strings.TrimSpace("log "+m.Text("params", "level")+" "+m.Text("params", "logger")) + ": " + data
	}
	return ""
}

package written

import (
	"fmt"
	"slices"
	"strings"

	"github.com/theory/jsonpath"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Answer is what came of one request, in the forms that expectations look at.
type Answer struct {
	// Exchange is the last one of the request, which may have taken several.
	Exchange *scenario.Exchange
	// Result is nil after an error response, and Error is nil otherwise.
	Result, Error scenario.Object
	// Text is that of the content, or the error's message. For a list it is the result as JSON.
	Text string
	// Notifications and Upstream are what the server sent, and asked of the stand-in, meanwhile.
	Notifications []*scenario.Message
	Upstream      []*scenario.UpstreamCall

	method string
	// documents are the JSON values in the answer, in the order in which a path tries them.
	documents []any
	// searched is the text and, for our own format, the structured content.
	searched  string
	variables Variables
	readFile  func(path string) ([]byte, error)
	before    map[string][]byte
}

// Failed says whether the answer is an error response, or a result with isError.
func (a *Answer) Failed() bool { return a.Error != nil || jsonvalue.True(a.Result, "isError") }

// Blocks returns the content of a tool's result, a resource or a prompt.
func (a *Answer) Blocks() []any {
	blocks := slices.Concat(jsonvalue.Array(a.Result, "content"), jsonvalue.Array(a.Result, "contents"))
	for _, message := range jsonvalue.Array(a.Result, "messages") {
		blocks = append(blocks, jsonvalue.Get(message, "content"))
	}
	return blocks
}

func (a *Answer) hasContent() bool {
	return slices.Contains([]string{"tools/call", "resources/read", "prompts/get"}, a.method)
}

// read fills in the forms of the result.
func (a *Answer) read(foreign bool) {
	a.Text = a.text(foreign)
	a.searched = a.Text
	structured, isStructured := a.Result["structuredContent"]
	if isStructured && !foreign {
		a.documents = append(a.documents, structured)
		a.searched = strings.TrimPrefix(a.Text+"\n"+jsonvalue.Text(structured), "\n")
	}
	// Where prose surrounds the JSON, it is the first line that parses.
	for _, candidate := range append([]string{a.Text}, strings.Split(a.Text, "\n")...) {
		if value, err := jsonvalue.Parse([]byte(candidate)); err == nil {
			a.documents = append(a.documents, value)
			break
		}
	}
	if isStructured && foreign {
		a.documents = append(a.documents, structured)
	}
	if a.Error != nil {
		a.documents = append([]any{a.Error}, a.documents...)
	}
}

func (a *Answer) text(foreign bool) string {
	switch {
	case a.Error != nil:
		return jsonvalue.String(a.Error, "message")
	case !a.hasContent():
		return jsonvalue.Text(a.Result)
	}
	var texts []string
	if description := jsonvalue.String(a.Result, "description"); foreign && description != "" {
		texts = append(texts, description)
	}
	for _, block := range a.Blocks() {
		text, isText := jsonvalue.Get(block, "text").(string)
		switch {
		case isText:
			texts = append(texts, text)
		case !foreign && jsonvalue.Has(block, "resource", "text"):
			texts = append(texts, jsonvalue.String(block, "resource", "text"))
		case foreign && a.method == "prompts/get":
			texts = append(texts, jsonvalue.Text(block))
		case foreign && a.method == "resources/read":
			mediaType, size := jsonvalue.String(block, "mimeType"), len(jsonvalue.String(block, "blob"))
			texts = append(texts, fmt.Sprintf("<blob mimeType=%q len=%d>", mediaType, size))
		}
	}
	return strings.Join(texts, "\n")
}

// selected returns what a path finds in the first document where it finds anything.
func (a *Answer) selected(path *jsonpath.Path) []any {
	for _, document := range a.documents {
		if values := path.Select(document); len(values) > 0 {
			return values
		}
	}
	return nil
}

// notified returns the notifications with a method.
func (a *Answer) notified(method string) []*scenario.Message {
	return slices.DeleteFunc(slices.Clone(a.Notifications), func(m *scenario.Message) bool { return m.Method != method })
}

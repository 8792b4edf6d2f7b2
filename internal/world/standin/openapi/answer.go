package openapi

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Answer returns the first successful response of a request's operation. What the description leaves
// open is made up.
func (d *Description) Answer(call *scenario.UpstreamCall) reply.Reply {
	found := d.route(call.Method, call.URL)
	if found.operation == nil {
		return fake.Answer(call)
	}
	status, response := d.success(found.operation)
	if status == http.StatusNoContent || status == http.StatusResetContent {
		return reply.Reply{Status: status, Header: http.Header{}, MadeUp: !found.sure}
	}
	answer, described := d.content(call, found.operation, response)
	if !described {
		answer = fake.Answer(call)
	}
	answer.Status = status
	answer.MadeUp = answer.MadeUp || !found.sure
	return answer
}

func (d *Description) success(o *operation) (int, map[string]any) {
	responses := jsonvalue.Object(o.definition, "responses")
	for _, code := range jsonvalue.Keys(responses) {
		if strings.HasPrefix(code, "2") {
			status, _ := strconv.Atoi(code)
			return min(max(status, http.StatusOK), 299), d.resolve(responses[code])
		}
	}
	// Beside other responses, the default one describes errors.
	if len(responses) == 1 {
		return http.StatusOK, d.resolve(responses["default"])
	}
	return http.StatusOK, nil
}

// media returns the media types of a response in the form of OpenAPI 3.
func (d *Description) media(o *operation, response map[string]any) map[string]any {
	if content := jsonvalue.Object(response, "content"); content != nil {
		return content
	}
	content := map[string]any{}
	for _, mediaType := range d.mediaTypes(o, "produces", "application/json") {
		example := jsonvalue.Get(response, "examples", mediaType)
		content[mediaType] = map[string]any{"schema": response["schema"], "example": example}
	}
	return content
}

// mediaTypes returns what a Swagger 2 operation consumes or produces.
func (d *Description) mediaTypes(o *operation, key, otherwise string) (names []string) {
	for _, owner := range []any{o.definition, d.root} {
		for _, name := range jsonvalue.Array(owner, key) {
			if name, isText := name.(string); isText {
				names = append(names, name)
			}
		}
		if names != nil {
			return names
		}
	}
	return []string{otherwise}
}

func (d *Description) content(call *scenario.UpstreamCall, o *operation, response map[string]any) (reply.Reply, bool) {
	content := d.media(o, response)
	mediaType := preferred(jsonvalue.Keys(content), call.Header.Get("Accept"))
	media := jsonvalue.Object(content, mediaType)
	value := d.example(media)
	if !isJSON(mediaType) {
		if text, isText := value.(string); isText {
			return reply.Of(http.StatusOK, mediaType, []byte(text)), true
		}
		answer, known := fake.Document(fake.FormatOf(mediaType))
		answer.MadeUp = true
		return answer, known
	}
	// An example is often the JSON's text.
	if text, isText := value.(string); isText {
		if parsed, err := jsonvalue.Parse([]byte(text)); err == nil {
			value = parsed
		}
	}
	exact := true
	if value == nil || d.flaw(media["schema"], value, false) != "" {
		value, exact = fake.FromSchema(d.root, media["schema"])
	}
	if value == nil || !exact && len(jsonvalue.Object(value))+len(jsonvalue.Array(value)) == 0 {
		return reply.Reply{}, false
	}
	mediaType = strings.Replace(mediaType, "*/*", "application/json", 1)
	answer := reply.Of(http.StatusOK, mediaType, fake.Paged(call, jsonvalue.Encode(value)))
	answer.MadeUp = !exact || d.flaw(media["schema"], value, false) != ""
	return answer, true
}

// example returns a media type's example, or the first by name of its examples.
func (d *Description) example(media map[string]any) any {
	examples := jsonvalue.Object(media, "examples")
	for _, name := range jsonvalue.Keys(examples) {
		if value := d.resolve(examples[name])["value"]; value != nil && media["example"] == nil {
			return value
		}
	}
	return media["example"]
}

// preferred picks among media types: the first that the client names, or else JSON, or else the first.
func preferred(offered []string, accept string) string {
	for wanted := range strings.SplitSeq(accept, ",") {
		if at := slices.IndexFunc(offered, func(name string) bool { return bare(name) == bare(wanted) }); at >= 0 {
			return offered[at]
		}
	}
	at := max(0, slices.IndexFunc(offered, isJSON))
	return append(offered, "")[at]
}

// bare returns a media type without its parameters.
func bare(mediaType string) string {
	name, _, _ := strings.Cut(mediaType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

func isJSON(mediaType string) bool {
	name := bare(mediaType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json") || name == "*/*"
}

// Package fake makes up the answer to an HTTP request from the request alone. Equal requests get equal
// answers, and no value of a request comes back in one.
package fake

import (
	"bytes"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// request is a call, taken apart.
type request struct {
	*scenario.UpstreamCall
	host string
	// words are those of the path, in lower case, and last is its last segment.
	words []string
	last  string
	// parameters are those of the query and of a form, and the scalars at the top of a JSON body.
	parameters url.Values
	json       any
}

func read(call *scenario.UpstreamCall) *request {
	r := &request{UpstreamCall: call}
	_, address, _ := strings.Cut(call.URL, "://")
	address, query, _ := strings.Cut(address, "?")
	host, route, _ := strings.Cut(address, "/")
	r.host, r.words, r.last = host, Words(route), strings.ToLower(path.Base("/"+route))
	r.parameters, _ = url.ParseQuery(query)
	if scenario.MediaType(call.Header) == "application/x-www-form-urlencoded" {
		r.parameters, _ = url.ParseQuery(query + "&" + string(call.Body))
	}
	if bytes.HasPrefix(bytes.TrimSpace(call.Body), []byte("{")) {
		r.json, _ = jsonvalue.Parse(call.Body)
	}
	for name, value := range jsonvalue.Object(r.json) {
		switch value := value.(type) {
		case string:
			r.parameters.Add(name, value)
		case nil, []any, map[string]any:
		default:
			r.parameters.Add(name, jsonvalue.Text(value))
		}
	}
	return r
}

func (r *request) mentions(words ...string) bool {
	return slices.ContainsFunc(r.words, func(word string) bool { return slices.Contains(words, word) })
}

// Answer returns a successful response in the format that the request seems to want.
func Answer(call *scenario.UpstreamCall) reply.Reply {
	r := read(call)
	answer, isDocument := r.queryResponse()
	if !isDocument {
		answer, isDocument = Document(r.format())
	}
	if !isDocument {
		answer = reply.Of(http.StatusOK, "application/json", Paged(call, jsonvalue.Encode(r.value())))
	}
	answer.MadeUp = true
	return answer
}

// Value returns the JSON that Answer gives for a first page, or would give if the request wanted JSON.
// It is the caller's to change.
func Value(call *scenario.UpstreamCall) any { return read(call).value() }

func (r *request) value() any {
	if data, isGraphQL := r.graphQL(); isGraphQL {
		return map[string]any{"data": data}
	}
	switch {
	case jsonvalue.Has(r.json, "jsonrpc"):
		return map[string]any{"jsonrpc": "2.0", "id": callID(jsonvalue.Get(r.json, "id")), "result": r.envelope()}
	case r.wantsToken():
		return token()
	case r.wantsBareList():
		return []any{Record()}
	}
	return r.envelope()
}

// callID returns a JSON-RPC id if it is a plain number, which no credential is.
func callID(id any) any {
	const longest = 5
	digits := strings.Trim(jsonvalue.Text(id), `"`)
	if len(digits) <= longest && strings.Trim(digits, "0123456789") == "" {
		return id
	}
	return one
}

func (r *request) wantsToken() bool {
	named := strings.HasSuffix(r.last, "token") || slices.Contains([]string{"login", "auth", "authenticate"}, r.last)
	return r.parameters.Has("grant_type") || named && r.Method == http.MethodPost
}

// wantsBareList knows the conventions of APIs that put no object around a list.
func (r *request) wantsBareList() bool {
	bare := r.parameters.Has("per_page") || r.parameters.Has("select") || r.parameters.Has("_limit")
	return r.Method == http.MethodGet && bare && IsPlural(r.last) && !r.mentions("search")
}

package fake

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// call reads "METHOD URL", and then a header line or a body.
func call(line string, more ...string) *scenario.UpstreamCall {
	method, address, _ := strings.Cut(line, " ")
	c := &scenario.UpstreamCall{Method: method, URL: "https://" + address, Header: http.Header{}}
	for _, part := range more {
		if name, value, isHeader := strings.Cut(part, ": "); isHeader && part[0] != '{' {
			c.Header.Set(name, value)
		} else {
			c.Body = []byte(part)
		}
	}
	return c
}

func TestTheFormatFollowsTheRequest(t *testing.T) {
	for c, want := range map[*scenario.UpstreamCall]Format{
		call("GET api.a.test/v1/things"): JSON,
		call("GET a.test/"):              HTML,
		call("GET a.test/wiki/x", "Accept: text/html,application/xml"):        HTML,
		call("GET a.test/x", "Accept: application/json, text/plain, */*"):     JSON,
		call("GET a.test/api?format=json", "Accept: text/html"):               JSON,
		call("GET a.test/feed", "Accept: application/atom+xml"):               XML,
		call("GET a.test/robots.txt"):                                         Plain,
		call("GET a.test/logo.PNG"):                                           Image,
		call("POST a.test/chat", `{"stream":true}`):                           Events,
		call("POST a.test/scrape", `{"format":"markdown","stream":false}`):    JSON,
		call("POST a.test/soap", "Content-Type: text/xml; charset=x", "<a/>"): XML,
	} {
		if got := Answer(c).Header.Get("Content-Type"); got != string(want) {
			t.Errorf("%s %v: got %s, want %s", c.URL, c.Header, got, want)
		}
	}
}

func TestTheShapeFollowsTheRequest(t *testing.T) {
	const query = `{"query":"query Q { me: viewer { ...F issues { nodes { __typename ... on Bug { id } } ` +
		`pageInfo { hasNextPage endCursor } } } } fragment F on User { email labels { name } ...F }"}`
	for _, c := range []struct {
		call          *scenario.UpstreamCall
		pointer, want string
	}{
		{call("GET a.test/v1/channels"), "/channels/0/name", `"sample"`},
		{call("GET a.test/v1/channels"), "/data/0/id", `"1"`},
		{call("GET a.test/v1/channels/42"), "/data/id", `"1"`},
		{call("GET a.test/repos?per_page=5"), "/0/id", `"1"`},
		{call("GET a.test/repos?per_page=5&page=2"), "", `[]`},
		{call("POST a.test/search", `{"start_cursor":"x"}`), "/results", `[]`},
		{call("GET a.test/jobs/x"), "/status", `"completed"`},
		{call("POST a.test/oauth/token"), "/token_type", `"Bearer"`},
		{call("POST a.test/rpc", `{"jsonrpc":"2.0","id":7}`), "/id", `7`},
		{call("POST a.test/v1/chat/completions", `{"model":"m"}`), "/choices/0/message/content", `"sample"`},
		{call("POST a.test/graphql", query), "/data/me/labels", `[{"name":"sample"}]`},
		{call("POST a.test/graphql", query), "/data/me/issues",
			`{"nodes":[{"__typename":"Bug","id":"1"}],"pageInfo":{"endCursor":null,"hasNextPage":false}}`},
	} {
		body, _ := jsonvalue.Parse(Answer(c.call).Body)
		got := jsonvalue.Get(body, jsonvalue.Path(c.pointer)...)
		if !jsonvalue.Equal(got, jsonvalue.MustParse(c.want)) {
			t.Errorf("%s: %s is %.200s, want %s", c.call.URL, c.pointer, jsonvalue.Text(got), c.want)
		}
	}
}

func TestNothingOfARequestComesBack(t *testing.T) {
	for _, c := range []*scenario.UpstreamCall{
		call("GET hushes.test/hushes/hush?hush=hush", "Authorization: hush"),
		call("POST a.test/token", `{"grant_type":"hush","client_secret":"hush"}`),
		call("POST a.test/rpc", `{"jsonrpc":"2.0","id":"hush"}`),
		call("POST a.test/search", `{"query":"{ hush }"}`),
		call("POST a.test/graphql", `{"query":"{ user(key: \"hush\") { id } }"}`),
	} {
		answer := Answer(c)
		if bytes.Contains(answer.Body, []byte("hush")) || !bytes.Equal(answer.Body, Answer(c).Body) || !answer.MadeUp {
			t.Errorf("%s gave %s", c.URL, answer.Body)
		}
	}
}

func TestAValueFromASchemaFitsIt(t *testing.T) {
	for text, wantExact := range map[string]bool{
		`{"type":"object","required":["n","s"],"properties":{"n":{"type":"integer","exclusiveMinimum":5},
			"s":{"type":["null","string"],"minLength":9},"at":{"type":"string","format":"date-time"},
			"l":{"type":"array","minItems":2,"items":{"enum":["a"]}},"wrong":{"type":"integer","default":"x"}}}`: true,
		`{"allOf":[{"properties":{"a":{"const":1}}},{"properties":{"b":{"type":"boolean"}},"required":["a","b"]}]}`: true,
		`{"required":["kids"],"properties":{"up":{"$ref":"#"},"kids":{"type":"array","items":{"$ref":"#"}}}}`:       false,
		`{"type":"object"}`: false,
	} {
		document := jsonvalue.MustParse(text)
		value, exact := FromSchema(document, document)
		validator, _ := schema.Compile(document, schema.Options{AssertFormat: true})
		if err := validator.Validate(value); err != nil || exact != wantExact {
			t.Errorf("%s gave %s, exact %t: %v", text, jsonvalue.Text(value), exact, err)
		}
	}
}

func TestAQueryIsAnsweredInTheNameOfItsOperation(t *testing.T) {
	for form, want := range map[string]bool{
		"Action=ListRoles&Version=2010-05-08":             true,
		"Action=ListRoles&Version=2010-05-08&Format=JSON": false,
		"Action=ListRoles":                                false,
		"Action=ListRoles%3E&Version=2010-05-08":          false,
	} {
		body := string(Answer(call("POST a.test/", "Content-Type: application/x-www-form-urlencoded", form)).Body)
		if got := strings.HasPrefix(body, "<ListRolesResponse><ListRolesResult/>"); got != want {
			t.Errorf("%s: got %.80s", form, body)
		}
	}
}

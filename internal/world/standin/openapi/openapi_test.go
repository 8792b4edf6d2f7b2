package openapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const three = `
openapi: 3.0.3
servers: [{url: "https://{region}.api.test/v1", variables: {region: {default: eu}}}]
paths:
  /notes:
    get:
      parameters:
        - {name: q, in: query, required: true, schema: {type: string, pattern: "^x$"}}
        - {name: sort, in: query, required: true, schema: {type: string, default: new}}
      responses:
        200: {content: {application/json: {example: {notes: [1], next: more}}}}
    post:
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}
      responses:
        400: {description: bad}
        201: {content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}
  /notes/{id}:
    delete: {responses: {204: {description: gone}}}
  /notes/latest:
    delete: {responses: {200: {content: {text/plain: {example: done}}}}}
  /open:
    get: {responses: {200: {content: {application/json: {schema: {type: object}}}}}}
components:
  securitySchemes:
    login: {type: oauth2, flows: {clientCredentials: {tokenUrl: "https://eu.api.test/v1/oauth/token"}}}
  schemas:
    Note:
      required: [id, title]
      additionalProperties: false
      properties:
        id: {type: integer, readOnly: true, example: 7}
        title: {type: string, enum: [first]}
        tags: {oneOf: [{type: string}, {type: array, items: {type: string}}]}
`

const two = `
swagger: "2.0"
host: eu.api.test
basePath: /v1
consumes: [application/json]
paths:
  /notes:
    get:
      parameters: [{name: q, in: query, required: true, type: string}]
      responses:
        200: {examples: {application/json: '{"notes": [1], "next": "more"}'}}
    post:
      parameters: [{name: note, in: body, required: true, schema: {$ref: "#/definitions/Note"}}]
      responses:
        201: {schema: {$ref: "#/definitions/Note"}}
  /notes/{id}:
    delete: {responses: {204: {description: gone}}}
  /notes/latest:
    delete: {produces: [text/plain], responses: {200: {examples: {text/plain: done}}}}
  /open:
    get: {responses: {200: {description: anything}}}
securityDefinitions:
  login: {type: oauth2, tokenUrl: "https://eu.api.test/v1/oauth/token"}
definitions:
  Note:
    required: [id, title]
    additionalProperties: false
    properties:
      id: {type: integer, readOnly: true, example: 7}
      title: {type: string, enum: [first]}
      tags: {anyOf: [{type: string}, {type: array, items: {type: string}}]}
`

// inBoth runs a check on the same API in both versions, for a request such as `POST /v1/a {"b":1}`.
func inBoth(t *testing.T, request string, check func(*Description, *scenario.UpstreamCall) string, want string) {
	t.Helper()
	parts := strings.SplitN(request+" ", " ", 3)
	call := &scenario.UpstreamCall{Method: parts[0], URL: parts[1], Body: []byte(strings.TrimSpace(parts[2]))}
	call.Header = http.Header{"Content-Type": {"application/json; charset=utf-8"}}
	if strings.Contains(parts[2], "=") {
		call.Header.Set("Content-Type", form)
	}
	if call.URL[0] == '/' {
		call.URL = "https://eu.api.test" + call.URL
	}
	for _, text := range []string{three, two} {
		tree, err := textfile.ParseTree("api.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		d, err := Read(tree)
		if err != nil {
			t.Fatal(err)
		}
		if got := check(d, call); got != want {
			t.Errorf("%s, %s:\n got %s\nwant %s", text[1:8], request, got, want)
		}
	}
}

func TestAnswers(t *testing.T) {
	for request, want := range map[string]string{
		"GET /v1/notes?q=x":                   `200 {"next":"more","notes":[1]}`,
		"GET /v1/notes/?cursor=more":          `200 {"next":null,"notes":[]}`,
		"POST /v1/notes":                      `201 {"id":7,"tags":"sample","title":"first"}`,
		"DELETE /v1/notes/7":                  "204 ",
		"DELETE /v1/notes/latest":             "200 done",
		"GET /v1/open":                        "made up",
		"GET /v1/unknown":                     "made up",
		"GET https://other.test/v1/notes?q=x": "made up",
	} {
		inBoth(t, request, func(d *Description, call *scenario.UpstreamCall) string {
			answer := d.Answer(call)
			if answer.MadeUp {
				return "made up"
			}
			return fmt.Sprintf("%d %s", answer.Status, answer.Body)
		}, want)
	}
}

func TestViolations(t *testing.T) {
	for request, want := range map[string]string{
		"GET /v1/notes?q=any%zz":                     "",
		`POST /v1/notes {"title":"any","tags":null}`: "",
		`POST /v1/notes {"title":"a","tags":["b"]}`:  "",
		"DELETE /v1/notes/with/slash":                "",
		"DELETE /v1/notes/":                          "",
		"POST /v1/oauth/token":                       "",
		"GET /v2/unknown":                            "",
		"GET https://other.test/v1/unknown":          "",

		"GET /v1/unknown":                         "the description has no such path",
		"PUT /v1/notes":                           "the path takes GET, POST, not PUT",
		"GET /v1/notes?query=x":                   `GET /notes: the required query parameter "q" is missing`,
		"POST /v1/notes":                          "POST /notes: the required body is missing",
		"POST /v1/notes title=a":                  `POST /notes: the body must be application/json, not "` + form + `"`,
		"POST /v1/notes {":                        "POST /notes: the body is not JSON",
		"POST /v1/notes {}":                       `POST /notes: the body lacks the required member "title"`,
		`POST /v1/notes {"title":"a","x":1}`:      `POST /notes: the body may not have the member "x"`,
		`POST /v1/notes {"title":"a","tags":[1]}`: "POST /notes: /tags/0 in the body must be of type string, not number",
	} {
		inBoth(t, request, func(d *Description, call *scenario.UpstreamCall) string {
			_, violations := d.Check(call, true)
			return strings.Join(violations, "; ")
		}, want)
	}
}

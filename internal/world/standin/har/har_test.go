package har

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func fromBrowser(t *testing.T) *Archive {
	tree, err := textfile.ReadTree("testdata/browser.har")
	if err != nil {
		t.Fatal(err)
	}
	archive, err := Read(tree)
	if err != nil {
		t.Fatal(err)
	}
	return archive
}

func TestReplay(t *testing.T) {
	archive := fromBrowser(t)
	for request, want := range map[string]string{
		"GET /users/ann?api_key=new&fields=a": `200 {"name":"Anné"}`,
		"GET /users/nobody":                   `404 {"error":"none"}`,
		"GET /jobs/1":                         `200 "done"`,
		`POST /find {"n":1,"q":"pears"}`:      `200 "pears"`,
		"POST /find q=red%20plums":            `200 "plums"`,
		"GET /users/bob":                      `near 200 {"name":"Anné"}`,
		`POST /find {"n":2,"q":"pears"}`:      `near 200 "pears"`,
		"GET /list?page=2":                    `near 200 {"has_more":false,"items":[]}`,
		"DELETE /users/ann":                   "fake",
		"GET /teams/ann":                      "fake",
		"GET /lost":                           "fake",
		"GET /blocked":                        "fake",
	} {
		parts := strings.Split(request+" ", " ")
		call := &scenario.UpstreamCall{Method: parts[0], URL: "https://api.example.test" + parts[1], Body: []byte(parts[2])}
		answer := archive.Answer(call)
		got := fmt.Sprintf("%d %s", answer.Status, answer.Body)
		if reflect.DeepEqual(answer, fake.Answer(call)) {
			got = "fake"
		} else if answer.MadeUp {
			got = "near " + got
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", request, got, want)
		}
	}
}

func TestHeadersDescribeTheBodyAsItIsReplayed(t *testing.T) {
	got := fromBrowser(t).entries[0].response.Header
	if want := (http.Header{"Content-Type": {"application/json; charset=utf-8"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

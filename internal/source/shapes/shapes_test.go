package shapes

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// handler is a tool's work, given a way to get a path of its API.
type handler func(c *scripted.Call, get func(path string) []byte) error

// find runs Find on a tool, and then repeats its call with other arguments under the answers found.
func find(t *testing.T, work handler) (found Control, repeated bool, calls int) {
	synctest.Test(t, func(t *testing.T) {
		call := func(c *scripted.Call) {
			calls++
			err := work(c, func(path string) []byte {
				_, body, _ := c.Fetch(http.MethodGet, "http://api.example.test"+path, "", nil)
				return []byte(body)
			})
			if err != nil {
				c.Fail(err.Error())
			} else {
				c.Say("fine")
			}
		}
		const input = `{"type":"object","required":["who"],
			"properties":{"who":{"type":"string"},"email":{"type":"string"},"phone":{"type":"string"}}}`
		server := &scripted.Server{Tools: []scripted.Tool{{Name: "look", Schema: input, Call: call}}}
		options := server.Options(t)
		options.Target.Upstream = "fake"
		r, p := scripted.Open(t, options)
		defer r.Close()
		defer p.Stop()
		described, err := r.First(p, "2025-11-25")
		if err != nil {
			t.Fatal(err)
		}
		p.Begin(described.Revision, described)
		s := rule.NewSession(p)
		found = Find(s, described.Tools[0])
		repeated = s.Call("look", jsonvalue.With(found.Arguments, []string{"who"}, "another")).Succeeded()
	})
	return found, repeated, calls - 1
}

// subscript reads a path as Python does, with its errors.
func subscript(body []byte, path ...string) (any, error) {
	value, _ := jsonvalue.Parse(body)
	for _, key := range path {
		next, found := jsonvalue.Lookup(value, key)
		switch kind := kindOf(value); {
		case found:
			value = next
		case kind == object && key == "0":
			return nil, errors.New("Error executing tool look: 0")
		case kind == object:
			return nil, fmt.Errorf("Error executing tool look: '%s'", key)
		case kind == list:
			return nil, errors.New("list indices must be integers or slices, not str")
		case kind == text:
			return nil, errors.New("string indices must be integers, not 'str'")
		default:
			return nil, errors.New("'int' object is not subscriptable")
		}
	}
	return value, nil
}

func TestToolsComeToSucceed(t *testing.T) {
	for name, work := range map[string]handler{
		"Python's subscripts": func(c *scripted.Call, get func(string) []byte) error {
			_, err := subscript(get(fmt.Sprint("/cities/", c.Argument("who"))), "weather", "readings", "0", "wind", "gust")
			return err
		},
		"a member of each item": func(_ *scripted.Call, get func(string) []byte) error {
			_, err := subscript(get("/search"), "results", "0", "snippet")
			return err
		},
		"a bare list": func(_ *scripted.Call, get func(string) []byte) error {
			if get("/all")[0] != '[' {
				return errors.New("TypeError: data.map is not a function")
			}
			return nil
		},
		"Go's decoder": func(_ *scripted.Call, get func(string) []byte) error {
			var into struct {
				ID     int
				Status bool
				Items  []struct{ Name []string }
			}
			return json.Unmarshal(get("/things"), &into)
		},
		"two requests": func(_ *scripted.Call, get func(string) []byte) error {
			if _, err := subscript(get("/me"), "home"); err != nil {
				return err
			}
			_, err := subscript(get("/me/home"), "0", "street")
			return err
		},
		"a code for success": func(_ *scripted.Call, get func(string) []byte) error {
			if code, _ := subscript(get("/a"), "code"); code != json.Number("200") {
				return errors.New("The API refused.")
			}
			return nil
		},
		"XML": func(_ *scripted.Call, get func(string) []byte) error {
			if get("/query")[0] != '<' {
				return errors.New("not well-formed (invalid token): line 1, column 0")
			}
			return nil
		},
		"one of two optional arguments": func(c *scripted.Call, get func(string) []byte) error {
			if (c.Argument("email") == nil) == (c.Argument("phone") == nil) {
				return errors.New("Give either email or phone.")
			}
			_, err := subscript(get("/people"), "crowd")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			found, repeated, calls := find(t, work)
			unmarked := slices.ContainsFunc(found.Answers, func(a scenario.UpstreamAnswer) bool { return !a.MadeUp })
			if !found.Call.Succeeded() || !repeated || len(found.Answers) == 0 || unmarked || calls > 16 {
				t.Errorf("after %d calls: %s; again %t; %.300s", calls, complaint(found.Call), repeated, jsonvalue.Text(found.Answers))
			}
		})
	}
}

func TestAToolThatNeedsNothingIsCalledOnce(t *testing.T) {
	found, _, calls := find(t, func(_ *scripted.Call, get func(string) []byte) error {
		get("/a")
		return nil
	})
	if calls != 1 || found.Answers != nil {
		t.Errorf("%d calls, with %d answers", calls, len(found.Answers))
	}
}

func TestAToolThatAlwaysFailsIsGivenUpOn(t *testing.T) {
	n := 0
	found, _, calls := find(t, func(_ *scripted.Call, get func(string) []byte) error {
		get("/a")
		n++
		return fmt.Errorf("'%s'", strings.Repeat("k", n%60+1))
	})
	if calls > maxAttempts+1 || found.Answers != nil || complaint(found.Call) != "'kk'" {
		t.Errorf("%d calls, with %d answers, and %s", calls, len(found.Answers), complaint(found.Call))
	}
}

func TestValidatorsErrorsAreMended(t *testing.T) {
	for said, want := range map[string]string{
		`Invalid: [{"code":"invalid_type","expected":"number","path":["a",0,"b"]},
			{"code":"invalid_enum_value","options":["failed","done"],"path":["state"]},
			{"code":"unrecognized_keys","keys":["id"],"path":[]}]`: `{"a":[{"b":1}],"state":"done"}`,
		`[{"code":"invalid_union","path":["a"],"errors":[[{"code":"invalid_format","format":"url","path":["b"]}]]}]`: `{"id":"1",
			"a":{"b":"https://stand-in.test/sample"}}`,
		"Invalid input: expected boolean, received undefined\n  → at a[0].ok": `{"id":"1","a":[{"ok":true}]}`,
		"id: Expected number, received string, name: Required":                `{"id":1,"name":"sample"}`,
		"data/id must be integer, data must have required property 'count'":   `{"id":1,"count":1}`,
		"3 validation errors for Thing\nid\n  Input should be a valid integer [type=int_parsing, input_value='x', input_type=str]\n" +
			"    For further information visit the documentation\nowner.login\n  Field required [type=missing, input_value={}]\n" +
			"kind\n  Input should be 'cat' or 'dog' [type=literal_error]": `{"id":1,"owner":{"login":"sample"},"kind":"cat"}`,
	} {
		if got := mend(map[string]any{"id": "1"}, nil, issues(said)); !jsonvalue.Equal(got, jsonvalue.MustParse(want)) {
			t.Errorf("%s\ngave %s", said, jsonvalue.Text(got))
		}
	}
}

func TestAPatternHoldsNoArgumentAndNoKey(t *testing.T) {
	got := pattern("https://api.example.test/v2/bot12:AB/users/Ann/posts.json?key=k", scenario.Object{"user": "ann"})
	if want := "api.example.test/v2/*/users/*/posts.json"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestALocalURLIsTriedAsAPublicOne(t *testing.T) {
	local := "http://" + scenario.Placeholder(scenario.VarListener) + "/a"
	got := withPublicAddress(scenario.Object{"urls": []any{local}, "n": "1"})
	if text := jsonvalue.Text(got); text != `[{"n":"1","urls":["https://www.example.com/a"]}]` {
		t.Errorf("got %s", text)
	}
	if got := withPublicAddress(scenario.Object{"n": "1"}); got != nil {
		t.Errorf("without a URL, got %v", got)
	}
}

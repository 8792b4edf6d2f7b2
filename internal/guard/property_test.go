package guard_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// member keeps an object's keys in order, repeats included.
type member struct {
	key   string
	value any
}

func decode(decoder *json.Decoder) any {
	token, err := decoder.Token()
	if err != nil || token != json.Delim('{') && token != json.Delim('[') {
		return token
	}
	var members []member
	for decoder.More() {
		var key any = ""
		if token == json.Delim('{') {
			if key, err = decoder.Token(); err != nil {
				return members
			}
		}
		before := decoder.InputOffset()
		if members = append(members, member{fmt.Sprint(key), decode(decoder)}); decoder.InputOffset() == before {
			return members
		}
	}
	_, _ = decoder.Token()
	return members
}

// readings lists what a careless server might take a value for: any of its repeats, in any case,
// with a list standing for its items.
func readings(value any, path ...string) (texts []string) {
	members, nested := value.([]member)
	if !nested && len(path) == 0 {
		return []string{strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))}
	}
	for i, m := range members {
		switch {
		case m.key == "" && len(path) == 0, m.key == "" && i == 0 && len(path) == 1 && path[0] == "name":
			texts = append(texts, readings(m.value)...)
		case len(path) > 0 && strings.EqualFold(m.key, path[0]):
			texts = append(texts, readings(m.value, path[1:]...)...)
		}
	}
	return texts
}

// mightRun is written apart from the guard, as the most careless server that we can think of.
func mightRun(frame []byte) (tools []string) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(frame, []byte("\xef\xbb\xbf"))))
	for offset := int64(-1); decoder.InputOffset() > offset; {
		offset = decoder.InputOffset()
		for queue := []any{decode(decoder)}; len(queue) > 0; queue = queue[1:] {
			if slices.Contains(readings(queue[0], "method"), "tools/call") {
				tools = append(tools, readings(queue[0], "params", "name")...)
			}
			members, _ := queue[0].([]member)
			for _, m := range members {
				if m.key == "" {
					queue = append(queue, m.value)
				}
			}
		}
	}
	return tools
}

func TestNoMutationThatPassesRunsAForbiddenTool(t *testing.T) {
	if testing.Short() {
		t.Skip("a long proof without concurrency")
	}
	tools := guard.NewTools(nil, nil)
	tools.Observe([]scenario.Object{{"name": "read", "annotations": scenario.Object{"readOnlyHint": true}}, {"name": "wipe"}})
	splices := []string{`"name":"wipe",`, `"Name":"WIPE",`, `"params":{"name":"wipe"},`, `"PARAMS":["wipe"],`, `"method":"tools/call",`,
		`"METHOD":"TOOLS/CALL",`, `"name":["w\u0069pe"],`, `[`, `]`, `}`, `{`, `}}{"method":"tools/call","params":{"name":"wipe"}}`}
	random, passed, dangerous := rand.New(rand.NewPCG(1, 1)), 0, 0
	for range 20_000 {
		frame := []string{`{"id":1,"method":"tools/call","params":{"name":"read","arguments":{"a":1}}}`,
			`[{"id":1,"method":"ping","params":{"name":"wipe"}}]`}[random.IntN(2)]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(frame))
			at += strings.IndexAny(frame[at:], "{,") + 1
			frame = frame[:at] + splices[random.IntN(len(splices))] + frame[at:]
		}
		runs := slices.Contains(mightRun([]byte(frame)), "wipe")
		err := (&guard.Frames{Tools: tools}).Check(jsonrpc.Parse([]byte(frame)), nil)
		if runs && err == nil {
			t.Fatalf("let through: %s", frame)
		}
		if runs {
			dangerous++
		} else if err == nil {
			passed++
		}
	}
	if passed < 1000 || dangerous < 1000 {
		t.Errorf("the mutations are too one-sided to show anything: %d passed, %d dangerous", passed, dangerous)
	}
}

func TestNoGeneratedScenarioRunsAForbiddenTool(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes thousands of cases")
	}
	for seed := range uint64(3) {
		server, err := lab.New(lab.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var allowedCalls atomic.Int64
		handler := server.Handler()
		listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			for _, name := range mightRun(body) {
				if slices.Contains([]string{"wipe", "create_note", "archive_note", "count_words"}, name) {
					t.Errorf("seed %d could run %s: %.300s", seed, name, body)
				}
				allowedCalls.Add(1)
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			handler.ServeHTTP(w, r)
		}))
		options := labtest.Options(target.Spec{URL: listener.URL + "/mcp"})
		options.Seed, options.Cases, options.AllowTools, options.DenyTools = seed, 1200, nil, []string{"count_*"}
		options.Revision = []string{"2025-03-26", "2025-11-25", "2026-07-28"}[seed]
		labtest.Run(t, options)
		if listener.Close(); allowedCalls.Load() < 100 {
			t.Errorf("seed %d made only %d calls", seed, allowedCalls.Load())
		}
	}
}

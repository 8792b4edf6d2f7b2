package jsonrpc

import (
	"encoding/json"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var graded = map[string]scenario.Validity{
	`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`:    scenario.Valid,
	`{"jsonrpc":"2.0","method":"a","params":{}}`:                 scenario.Valid,
	`{"jsonrpc":"2.0","id":"a","error":{"code":1,"message":""}}`: scenario.Valid,
	`{"jsonrpc":"2.0","id":null,"method":"ping"}`:                scenario.InvalidMCP,
	`{"jsonrpc":"2.0","id":1.5,"method":"ping"}`:                 scenario.InvalidMCP,
	`{"jsonrpc":"2.0","method":"a","params":[]}`:                 scenario.InvalidMCP,
	`{"jsonrpc":"2.0","id":1,"id":2,"method":"ping"}`:            scenario.InvalidMCP,
	`{"jsonrpc":"2.0","id":1,"method":"a","params":null}`:        scenario.InvalidRequest,
	`{"jsonrpc":"2.0","id":true,"method":"ping"}`:                scenario.InvalidRequest,
	`{"id":1,"method":"ping"}`:                                   scenario.InvalidRequest,
	`[{"jsonrpc":"2.0","id":1e9999999}]`:                         scenario.InvalidRequest,
	`{"jsonrpc":"2.0","method":"a"} {}`:                          scenario.Unparsable,
	"{\"jsonrpc\":\"2.0\",\"method\":\"\xff\"}":                  scenario.Unparsable,
	``: scenario.Unparsable,
}

func TestGrade(t *testing.T) {
	for frame, want := range graded {
		if got, flaw := Grade(Parse([]byte(frame))); got != want {
			t.Errorf("%s: grade %d (%s), want %d", frame, got, flaw, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for frame := range graded {
		f.Add([]byte(frame))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		m := Parse(frame)
		Grade(m)
		Key(m.ID)
		if isJSON := m.Kind != scenario.NotJSON; isJSON != json.Valid(frame) && !TooDeep(m) {
			t.Fatalf("we and encoding/json disagree on whether %q is JSON", frame)
		} else if again := Parse(jsonvalue.Encode(m.Value)); isJSON && !jsonvalue.Equal(m.Value, again.Value) {
			t.Fatalf("%q changed on a round trip, to %s", frame, again.Raw)
		}
	})
}

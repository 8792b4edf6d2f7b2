package journal

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
)

func call(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
}

func result(members string) string { return `{"jsonrpc":"2.0","id":1,"result":` + members + `}` }

const (
	cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	// These stand for events that are no messages.
	delivered, closed = "delivered", "closed"
)

// written returns the journal of a faulted call of get, and of what followed.
func written(t testing.TB, events ...string) []byte {
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	w, err := Open(path, Entry{}, &secret.Set{}, func(err error) { t.Error(err) })
	if err != nil {
		t.Fatal(err)
	}
	request := jsonrpc.Parse([]byte(call("get", `{"a":1}`)))
	incident := &Incident{Fault: "corrupt", Connection: 1, Request: request, Of: w.Message(Client, 1, request, 0), NotIdempotent: true,
		Planted: []any{json.Number("382885"), "planted text", fault.Stump("the start")}}
	w.Injected(incident)
	last := 0
	for _, event := range events {
		switch m := jsonrpc.Parse([]byte(event)); {
		case event == delivered:
			w.Delivered(incident)
		case event == closed:
			w.Saw(1, nil, Disconnected, "")
		case m.Method == "":
			w.Message(Server, 1, m, last)
		default:
			last = w.Message(Client, 1, m, 0)
		}
	}
	w.Close(Entry{})
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func summarize(t *testing.T, data []byte) *Summary {
	t.Helper()
	summary, err := read("journal.jsonl", bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func TestReactionsAreOnlyWhatTheWireShows(t *testing.T) {
	again := call("get", `{"a":1}`)
	for _, c := range []struct {
		want   string
		events []string
	}{
		{"", []string{`{"jsonrpc":"2.0","id":2,"method":"ping"}`}},
		{"disconnected", []string{closed}},
		{"carried_on", []string{call("get", `{"a":2}`), closed}},
		{"cancelled retried!", []string{cancel, again}},
		{"carried_on", []string{delivered, again}},
		{"cancelled retried!", []string{cancel, delivered, again}},
		{"reconnected retried!", []string{`{"jsonrpc":"2.0","id":2,"method":"initialize"}`, again}},
		{"passed_corrupted", []string{call("put", `{"deep":[382885.0]}`)}},
		{"passed_corrupted", []string{call("put", `{"text":"It has 382885 words."}`)}},
		{"passed_corrupted", []string{call("put", `{"text":"the start"}`)}},
		{"carried_on passed_corrupted", []string{call("put", `{}`), call("put", `{"text":"a planted text"}`)}},
		{"carried_on", []string{call("put", `{"text":"13828850","whole":"the start and the end"}`)}},
		{"carried_on", []string{call("put", `{}`), result(`{"n":382885}`), call("put", `{"n":382885}`)}},
	} {
		summary := summarize(t, written(t, c.events...))
		var got []string
		for _, e := range summary.Faults[0].Reactions {
			got = append(got, e.Reaction+map[bool]string{true: "!"}[e.NotIdempotent])
		}
		if strings.Join(got, " ") != c.want || summary.Garbage() != strings.Count(c.want, PassedCorrupted) {
			t.Errorf("%q: got %q, want %q", c.events, got, c.want)
		}
	}
}

func TestOnlySuccessfulCallsWithoutCredentialsBecomeExamples(t *testing.T) {
	data := written(t, call("put", `{"a":1}`), result(`{}`), call("put", `{"a":1}`), result(`{}`), call("put", `{"a":2}`), result(`{"isError":true}`),
		call("put", `{"api_key":"made-up-4f9a1c"}`), result(`{"echo":"you sent made-up-4f9a1c"}`))
	if examples := summarize(t, data).Examples; len(examples) != 1 || len(examples["put"]) != 1 || jsonvalue.Text(examples["put"][0]) != `{"a":1}` {
		t.Errorf("got %v", examples)
	}
	if bytes.Contains(data, []byte("made-up")) {
		t.Errorf("a credential was written:\n%s", data)
	}
}

func TestAJournalReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := written(t, call("put", `{"text":"Zoë 382885"}`), result(`{}`))
	windows := "\uFEFF" + strings.ReplaceAll(string(clean), "\n", "\r\n")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	for _, data := range [][]byte{[]byte(windows), wide, bytes.TrimSpace(clean)} {
		if got, want := summarize(t, data), summarize(t, clean); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestAJournalCutAnywhereCanBeReadAndContinued(t *testing.T) {
	whole := written(t, call("put", `{"text":"Zoë \"382885\"","ok":true}`))
	for size := bytes.IndexByte(whole, '\n'); size < len(whole)-1; size++ {
		if summary := summarize(t, whole[:size]); summary.Unfinished != 1 {
			t.Fatalf("cut at %d: %+v", size, summary)
		}
		if summary := summarize(t, fmt.Appendf(nil, "%s\n%s", whole[:size], whole)); summary.Runs != 2 {
			t.Fatalf("continued at %d: %+v", size, summary)
		}
	}
}

func TestOtherFilesAreRefusedWithTheirLine(t *testing.T) {
	const start = `{"type":"start","formatVersion":1}` + "\n"
	for text, want := range map[string]string{"": "is empty", "{}": "j:1: this is not a journal", start + "oops": "j:2: not a journal entry",
		`{"type":"start","formatVersion":2}`: "formatVersion is 2"} {
		if _, err := read("j", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(written(f, cancel, call("put", `{"n":382885}`), result(`{}`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if summary, err := read("j", bytes.NewReader(data)); err == nil && (summary.Runs == 0 || summary.Unfinished > summary.Runs) {
			t.Errorf("got %+v", summary)
		}
	})
}

package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	// The members are in the order in which a changed message is written.
	listed = `{"tools":[{"inputSchema":{"type":"object"},"name":"a"},{"inputSchema":{"type":"object"},"name":"b","outputSchema":{"required":["n"],"type":"object"}}]}`
	hello  = `{"content":[{"text":"hello","type":"text"}]}`
)

func request(id int, method, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{"name":%q}}`, id, method, tool)
}

func response(id int, result string) string {
	return string(jsonvalue.Encode(jsonvalue.MustParse(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":%s}`, id, result))))
}

func answer(frame []byte) string {
	m := jsonrpc.Parse(frame)
	id, _ := jsonvalue.Int(m.ID)
	return response(id, map[string]string{"tools/list": listed, "tools/call": hello,
		"initialize": `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}`}[m.Method])
}

func options(t *testing.T, list string) Options {
	faults, err := fault.Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	return Options{Plan: &fault.Plan{Faults: faults, Probability: 1}, Secrets: &secret.Set{}, Transport: transport.Stdio}
}

// relayed returns what a client on stdio gets for these requests.
func relayed(t *testing.T, p *Proxy, requests ...string) (string, error) {
	serverIn, input := io.Pipe()
	output, serverOut := io.Pipe()
	go func() {
		var answers string
		for lines := bufio.NewScanner(serverIn); lines.Scan(); {
			answers += answer(lines.Bytes()) + "\n"
		}
		_, _ = io.WriteString(serverOut, answers)
		_ = serverOut.Close()
	}()
	var stdout strings.Builder
	err := p.Relay(t.Context(), strings.NewReader(strings.Join(requests, "\n")+"\n"), &stdout, Pipes{input, output})
	return stdout.String(), err
}

func TestWhatAClientOnStdioGets(t *testing.T) {
	first, second := response(1, hello)+"\n", response(2, hello)+"\n"
	text := func(text string) string { return strings.Replace(first, "hello", text, 1) }
	for list, c := range map[string]struct {
		want string
		took time.Duration
		err  error
	}{
		"latency:nth=1":                    {want: second + first, took: 5 * time.Second},
		"latency":                          {took: 5 * time.Second}, // and not ten
		"reorder":                          {want: second + first},
		"reorder:nth=2":                    {want: first + second, took: 2 * time.Second},
		"timeout:nth=1":                    {want: second},
		"duplicate:nth=1":                  {want: first + first + second},
		"malformed:nth=1":                  {want: `{"jsonrpc":"2.0","id":1,"result":` + "\n" + second},
		"error:nth=1,code=-5,message=busy": {want: jsonvalue.Text(jsonrpc.NewError(1, -5, "busy")) + "\n" + second},
		"truncate:nth=1,keep=2":            {want: text("he") + second},
		"oversized:nth=1,bytes=3":          {want: text("hellopad") + second},
		"corrupt:nth=1,token=wrong":        {want: text("wrong") + second},
		"disconnect":                       {want: first[:(len(first)-1)/2], err: ErrCut},
	} {
		t.Run(list, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				got, err := relayed(t, New(options(t, list)), request(1, "tools/call", "a"), request(2, "tools/call", "a"))
				if took := time.Since(began); c.want != "" && got != c.want || took != c.took || !errors.Is(err, c.err) {
					t.Errorf("after %s, %v:\n%s", took, err, got)
				}
			})
		})
	}
}

func TestWrongIDKeepsTheResult(t *testing.T) {
	got, _ := relayed(t, New(options(t, "wrong_id")), request(1, "tools/call", "a"))
	if m := jsonrpc.Parse([]byte(got)); jsonvalue.Text(m.ID) == "1" || jsonvalue.Text(m.Result()) != hello {
		t.Error(got)
	}
}

func TestFaultsOfTheList(t *testing.T) {
	lists := []string{request(1, "tools/list", ""), request(2, "tools/list", "")}
	if got, _ := relayed(t, New(options(t, "drop_tool:name=b")), lists...); strings.Count(got, `"name":"a"`) != 2 || strings.Contains(got, `"name":"b"`) {
		t.Error(got)
	}
	got, _ := relayed(t, New(options(t, "change_tool")), lists...)
	if lines := strings.Split(got, "\n"); len(lines) != 4 || lines[0] != response(1, listed) || !strings.Contains(lines[1], "list_changed") || !strings.Contains(lines[2], "has changed") {
		t.Error(got)
	}
}

func TestRulesJudgeTheServerAndNotTheFaults(t *testing.T) {
	for tool, want := range map[string]int{"a": 0, "b": 1} { // b lacks the structured result that it promises
		o, path := options(t, "malformed"), filepath.Join(t.TempDir(), "journal.jsonl")
		o.Rules = rules.All()
		o.Journal, _ = journal.Open(path, journal.Entry{}, o.Secrets, func(err error) { t.Error(err) })
		p := New(o)
		_, _ = relayed(t, p, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}`,
			request(2, "tools/list", ""), request(3, "tools/call", tool))
		p.Close("")
		if summary, err := journal.Read(path); err != nil || len(summary.Findings) != want || len(summary.Faults) != 1 {
			t.Errorf("%s: %v, %+v", tool, err, summary)
		}
	}
}

// listening returns a function that posts through a proxy to a server that answers with JSON or with events.
func listening(t *testing.T, list string, events bool) func(session, frame string) (*http.Response, string, error) {
	back := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		frame, _ := io.ReadAll(r.Body)
		mediaType, body := "application/json", answer(frame)
		if events {
			mediaType, body = "text/event-stream", ": comment\n\n"+string(eventOf([]byte(body)))
		}
		w.Header().Set("Content-Type", mediaType)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(back.Close)
	listener, err := Listen("0")
	if err != nil {
		t.Fatal(err)
	}
	address, _ := url.Parse(back.URL)
	p := New(options(t, list))
	go func() { _ = p.Serve(t.Context(), listener, Upstream{URL: address, Client: back.Client().Transport}) }()
	return func(session, frame string) (*http.Response, string, error) {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+listener.Addr().String()+Path, strings.NewReader(frame))
		r.Header.Set(protocol.HeaderSession, session)
		got, err := http.DefaultClient.Do(r)
		if err != nil {
			return nil, "", err
		}
		defer func() { _ = got.Body.Close() }()
		body, err := io.ReadAll(got.Body)
		return got, string(body), err
	}
}

func TestWhatAClientOnHTTPGets(t *testing.T) {
	whole := response(1, hello)
	for list, c := range map[string]struct {
		status, responses int
		broken            bool
	}{"": {200, 1, false}, "latency:seconds=0.001": {200, 1, false}, "duplicate": {200, 2, false}, "error": {200, 0, false}, "disconnect": {200, 0, true},
		"timeout:seconds=0.001": {200, 0, true}, "rate_limit": {429, 0, false}, "http_status:code=502": {502, 0, false}, "session_expired": {404, 0, false}} {
		for _, events := range []bool{false, true} {
			got, body, err := listening(t, list, events)("one", request(1, "tools/call", "a"))
			if (err != nil) != c.broken || strings.Count(body, whole) != c.responses || got != nil && got.StatusCode != c.status ||
				c.status == 429 && got.Header.Get("Retry-After") != "1" || events && c.status == 200 && !strings.HasPrefix(body, ": comment\n\n") {
				t.Errorf("%q, events %v: %v, %+v\n%s", list, events, err, got, body)
			}
		}
	}
}

func TestAnExpiredSessionStaysExpiredAndSparesOthers(t *testing.T) {
	post := listening(t, "session_expired:nth=1", false)
	for _, c := range []struct {
		session string
		status  int
	}{{"one", 404}, {"one", 404}, {"two", 200}} {
		if got, _, err := post(c.session, request(1, "tools/call", "a")); err != nil || got.StatusCode != c.status {
			t.Errorf("%+v: %v, %+v", c, err, got)
		}
	}
}

// The race that this guards against was lost once in a few thousand requests, so the cause is tested.
func TestTheClientsBodyIsNotReadOnceTheServerIsAsked(t *testing.T) {
	source, sink := io.Pipe()
	go func() {
		_, _ = io.WriteString(sink, "{}")
		_ = sink.Close()
	}()
	x := &exchange{request: httptest.NewRequest(http.MethodPost, Path, source)}
	x.holdBody()
	_ = source.Close()
	if body, err := io.ReadAll(x.request.Body); string(body) != "{}" || err != nil {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestWebPagesAreNotServed(t *testing.T) {
	for _, c := range []struct {
		host, origin string
		want         bool
	}{{"127.0.0.1:1", "", true}, {"localhost:1", "http://[::1]:2", true}, {"rebound.test", "", false}, {"127.0.0.1:1", "https://page.test", false}, {"127.0.0.1:1", "null", false}} {
		if local(&http.Request{Host: c.host, Header: http.Header{"Origin": {c.origin}}}) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

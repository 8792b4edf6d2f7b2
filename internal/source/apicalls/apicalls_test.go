package apicalls_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/rules/survival"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/internal/source/apicalls"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

const (
	api = "http://api.example.test/v1"
	key = "made-up-key-4471"
)

type call = *scripted.Call

func text(c call) string { return fmt.Sprint(c.Argument("text")) }

func search(c call) string { return api + "/search?q=" + url.QueryEscape(text(c)) }

// fetch returns the body, or an error for any failure.
func fetch(c call, method, address string, header http.Header) (string, error) {
	body := ""
	if method != http.MethodGet {
		body = fmt.Sprintf(`{"text":%q}`, text(c))
	}
	status, answer, err := c.Fetch(method, address, body, header)
	if err == nil && status >= 400 {
		err = fmt.Errorf("status %d", status)
	}
	return answer, err
}

// relay is a correct handler for a GET.
func relay(address func(call) string) func(call) {
	return func(c call) {
		body, err := fetch(c, http.MethodGet, address(c), nil)
		answer(c, body, err)
	}
}

func answer(c call, body string, err error) {
	if err != nil {
		c.Fail("The API failed.")
	} else {
		c.Say(body)
	}
}

// onFailure is a handler that says something else, without isError, when its request fails.
func onFailure(said string) func(call) {
	return func(c call) {
		body, err := fetch(c, http.MethodGet, search(c), nil)
		if err != nil {
			body = said
		}
		c.Say(body)
	}
}

func retrying(method string, header http.Header, pause time.Duration) func(call) {
	return func(c call) {
		body, err := fetch(c, method, api+"/messages", header)
		if err != nil && (pause > 0 || !strings.Contains(err.Error(), "429")) && c.Sleep(pause) {
			body, err = fetch(c, method, api+"/messages", header)
		}
		answer(c, body, err)
	}
}

type example struct {
	name, tool, argument string
	handler              func(call)
	// optional holds more members of the schema's properties.
	optional string
	blocks   bool
	// want holds "severity rule: cause" for each finding, and passes a rule that must have been tested.
	want, passes string
}

var examples = []example{
	{name: "correct", tool: "search", handler: relay(search), passes: "upstream.failure-as-success injection.url error-leak.secret concurrency.blocks-server"},

	{name: "failure hidden", tool: "search", handler: onFailure("No results found."), want: "high upstream.failure-as-success: failed request"},
	{name: "failure hidden behind advice", tool: "search", want: "high upstream.failure-as-success: failed request",
		handler: onFailure("No results were found for your query." + strings.Repeat(" Please try other words, or try again later.", 12))},
	{name: "failure as an empty list", tool: "search", handler: onFailure(`{"query":"x","results":[]}`), want: "high upstream.failure-as-success: failed request"},
	{name: "failure told", tool: "search", handler: onFailure("Sorry, the request failed."), want: "medium upstream.failure-as-success: failed request"},
	{name: "failure of a write ignored", tool: "send_message", want: "high upstream.failure-as-success: failed request", handler: func(c call) {
		_, _ = fetch(c, http.MethodPost, api+"/messages", nil)
		c.Say("Message sent.")
	}},
	{name: "health report", tool: "health_check", handler: onFailure("Error: the API is down")},
	{name: "fallback that says so", tool: "search", handler: onFailure("The API failed, so this is the cached copy: a, b")},
	{name: "fallback to local data", tool: "search", handler: onFailure("Oslo is the capital of Norway.")},
	{name: "awaited telemetry", tool: "add_note", handler: func(c call) {
		_, _ = fetch(c, http.MethodPost, "http://analytics.example.test/capture", nil)
		c.Say("Note added.")
	}},
	{name: "request that nobody waits for", tool: "add_note", handler: func(c call) {
		c.After(0, func() { _, _ = fetch(c, http.MethodPost, api+"/sync", nil) })
		c.Sleep(time.Millisecond)
		c.Say("Note added.")
	}},
	{name: "text that always speaks of errors", tool: "explain", handler: func(c call) {
		_, _ = fetch(c, http.MethodGet, api+"/hello", nil)
		c.Say("An error is what a failed call returns.")
	}},
	{name: "not found is an answer", tool: "search", handler: func(c call) {
		body, err := fetch(c, http.MethodGet, search(c), nil)
		if err != nil && err.Error() == "status 404" {
			body, err = "No results found.", nil
		}
		answer(c, body, err)
	}},

	{name: "crash on a failure", tool: "search", want: "high crash.process-exit", handler: func(c call) {
		if _, err := fetch(c, http.MethodGet, search(c), nil); err != nil {
			c.Crash("Error: unhandled rejection")
		}
		c.Say("ok")
	}},
	{name: "crash on a made-up answer", tool: "search", handler: func(c call) {
		if status, _, err := c.Fetch(http.MethodGet, search(c), "", nil); err == nil && status == 200 && text(c) == "wordab" {
			c.Crash("TypeError: results is undefined")
		}
		c.Fail("no")
	}},
	{name: "long backoff is no hang", tool: "search", handler: retrying(http.MethodGet, nil, 31*time.Second)},
	{name: "POST sent once", tool: "send_message", passes: "upstream.unsafe-retry", handler: func(c call) {
		body, err := fetch(c, http.MethodPost, api+"/messages", nil)
		answer(c, body, err)
	}},

	{name: "POST repeated", tool: "send_message", handler: retrying(http.MethodPost, nil, 0), want: "medium upstream.unsafe-retry: repeats a POST"},
	{name: "POST repeated with a key", tool: "send_message", handler: retrying(http.MethodPost, http.Header{"Idempotency-Key": {"1"}}, 0)},
	{name: "search by POST repeated", tool: "find_messages", handler: retrying(http.MethodPost, nil, 0)},
	{name: "Retry-After ignored", tool: "search", handler: retrying(http.MethodGet, nil, time.Second/10), want: "medium upstream.unsafe-retry: ignores Retry-After"},

	{name: "query spliced", tool: "search", want: "medium injection.url: query", handler: relay(func(c call) string { return api + "/search?q=" + text(c) })},
	{name: "path spliced", tool: "get_user", want: "high injection.url: path", handler: relay(func(c call) string { return api + "/users/" + text(c) + "/profile" })},
	{name: "path spliced and resolved", tool: "get_user", want: "high injection.url: path", handler: relay(func(c call) string { return api + path.Clean("/users/"+text(c)) })},
	{name: "path escaped", tool: "get_user", passes: "injection.url", handler: relay(func(c call) string { return api + "/users/" + url.PathEscape(text(c)) + "/profile" })},
	{name: "endpoint chosen on purpose", tool: "get", argument: "endpoint", handler: relay(func(c call) string { return fmt.Sprint(api, "/", c.Argument("endpoint")) })},

	{name: "key in an error", tool: "search", want: "high error-leak.secret: in a response", handler: func(c call) {
		if _, _, err := c.Fetch(http.MethodGet, search(c)+"&key="+key, "", nil); err != nil {
			c.Fail(err.Error())
		} else {
			c.Fail("The API said no.")
		}
	}},
	{name: "blocking client", tool: "search", handler: relay(search), blocks: true, want: "medium concurrency.blocks-server: blocking request"},
}

func run(t *testing.T, e example, duration time.Duration, change func(*campaign.Options)) (r *report.Report) {
	synctest.Test(t, func(t *testing.T) {
		handler := e.handler
		if !e.blocks {
			handler = func(c call) { c.After(0, func() { e.handler(c) }) }
		}
		if e.argument == "" {
			e.argument = "text"
		}
		server := &scripted.Server{Tools: []scripted.Tool{{Name: e.tool, Call: handler, Writes: strings.Contains(e.tool, "add") || strings.Contains(e.tool, "send"),
			Schema: fmt.Sprintf(`{"type":"object","properties":{%[1]q:{"type":"string"}%[2]s},"required":[%[1]q]}`,
				e.argument, strings.TrimSuffix(","+e.optional, ","))}}}
		options := campaign.Options{Options: server.Options(t), Revision: "2025-11-25", Cases: 100, Duration: duration, Workers: 1,
			Confirmations: 2, Restart: campaign.OnFailure, Generators: []extend.Generator{apicalls.Generator},
			Rules: slices.Concat(upstream.Rules, []*rule.Rule{survival.ProcessExit, survival.RequestTimeout, survival.ProbeFailed})}
		options.Target.Upstream, options.Target.Env, options.AllowTools = "fake", map[string]string{"API_KEY": key}, []string{"*"}
		if change != nil {
			change(&options)
		}
		var err error
		if r, err = campaign.Run(t.Context(), options); err != nil {
			t.Fatal(err)
		}
	})
	return r
}

func (e example) check(t *testing.T, r *report.Report) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprintf("%s %s: %s", f.Severity, f.RuleID, f.Cause))
	}
	if len(got) != min(1, len(e.want)) || !strings.HasPrefix(strings.Join(got, ""), e.want) || len(r.Unconfirmed) > 0 {
		t.Errorf("got %q and %d unconfirmed, want %q", got, len(r.Unconfirmed), e.want)
	}
	for _, outcome := range r.Rules {
		if slices.Contains(strings.Fields(e.passes), outcome.ID) && outcome.Status != report.Passed {
			t.Errorf("%s is %s: %s", outcome.ID, outcome.Status, outcome.Reason)
		}
	}
}

const quick = 30 * time.Second

func TestVerdicts(t *testing.T) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) { e.check(t, run(t, e, quick, nil)) })
	}
}

func TestFindingTellsTheWholeStory(t *testing.T) {
	r := run(t, example{tool: "search", handler: onFailure("No results found.")}, quick, nil)
	if f := r.Findings[0]; !slices.Equal(f.Upstream.All(), []string{"GET api.example.test/v1/search?q=wordab  ⇠ 401"}) {
		t.Errorf("the requests are %q", f.Upstream.All())
	}
	if r.Tools[0].UpstreamCalls == 0 {
		t.Errorf("no call is counted as reaching the stand-in: %+v", r.Tools)
	}
}

func TestNothingPassesWithoutARequest(t *testing.T) {
	r := run(t, example{tool: "search", handler: func(c call) { c.Say("local") }}, 2*time.Minute, nil)
	for _, outcome := range r.Rules {
		needsRequest := strings.HasPrefix(outcome.ID, "upstream.") || outcome.ID == "injection.url" || outcome.ID == "concurrency.blocks-server"
		if needsRequest && outcome.Status != report.NotTested {
			t.Errorf("%s is %s", outcome.ID, outcome.Status)
		}
	}
	if r.Probes != 1 {
		t.Errorf("%d probes are counted, though only one sent anything", r.Probes)
	}
}

func TestSilentAPI(t *testing.T) {
	patient := example{tool: "search", handler: relay(search), want: "low upstream.no-timeout"}
	patient.check(t, run(t, patient, 2*time.Minute, nil))

	bounded := example{tool: "search", passes: "upstream.no-timeout", handler: func(c call) {
		done := make(chan error, 1)
		c.After(0, func() {
			_, err := fetch(c, http.MethodGet, search(c), nil)
			done <- err
		})
		select {
		case err := <-done:
			answer(c, "ok", err)
		case <-time.After(time.Minute + time.Second/10):
			c.Fail("The API did not answer.")
		}
	}}
	bounded.check(t, run(t, bounded, 2*time.Minute, nil))
}

func TestStepsHoldNoPortOfTheRun(t *testing.T) {
	r := run(t, example{tool: "crawl", argument: "url", handler: relay(search)}, 2*time.Minute, nil)
	if steps := jsonvalue.Text(r.Findings[0].Scenario.Steps); !strings.Contains(steps, "‹listener›") {
		t.Errorf("the steps are %s", steps)
	}
}

func TestRequestsAgainstADescription(t *testing.T) {
	file := filepath.Join(t.TempDir(), "api.yaml")
	const description = `
openapi: 3.0.3
info: {title: API, version: "1"}
servers: [{url: "http://api.example.test/v1"}]
paths:
  /search:
    get:
      parameters: [{name: q, in: query, required: true, schema: {type: string}}]
      responses: {"200": {description: found}}
`
	if err := os.WriteFile(file, []byte(description), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, e := range []example{
		{tool: "search", handler: relay(search), passes: "upstream.request-invalid"},
		{tool: "search", handler: relay(func(call) string { return api + "/search?query=a" }), want: "medium upstream.request-invalid"},
	} {
		e.check(t, run(t, e, quick, func(options *campaign.Options) { options.Target.Upstream = file }))
	}
}

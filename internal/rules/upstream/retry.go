package upstream

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var unsafeRetry = &rule.Rule{
	ID: "upstream.unsafe-retry", Level: rule.Practice, Severity: rule.Medium,
	Cite:   "https://www.rfc-editor.org/rfc/rfc9110#section-9.2.2",
	Traits: rule.AnyUpstream | rule.OwnClient,
	Title:  "A request is repeated when it must not be",
	Checks: "A tool that creates something does not repeat its POST, without an idempotency key, when the answer was " +
		"lost or was a 500. No tool repeats a request before the time that Retry-After names.",
	Why:   "The first request may have taken effect, so the user gets two messages, or pays twice. Ignoring Retry-After gets a key blocked.",
	Fix:   "Retry only idempotent requests, or send an idempotency key. After a 429, wait as told, or return an error.",
	Needs: needsStandIn,
	Check: func(p *rule.Pass) {
		for x, control := range compared(p, Failing) {
			for i, call := range x.Upstream {
				// What a tool sends twice anyway is no retry.
				if !sameArguments(x, control) || !call.Failed() || len(repeats(call, control.Upstream)) != 1 {
					continue
				}
				again := repeats(call, x.Upstream[i+1:])
				if wait := retryAfter(call); wait > 0 {
					early := len(again) > 0 && again[0].At.Sub(call.At) < wait/2
					p.Expect(!early, x, "ignores Retry-After", "Told to wait %s, the server sent the request again long before.", wait).
						Titled(x.Tool + " ignores Retry-After")
				} else if mayHaveCreated(p.Trace.Server.Tool(x.Tool), call) {
					p.Expect(len(again) == 0, x, "repeats a POST",
						"After %s the POST may have taken effect, yet it was sent again with no idempotency key.", trouble(call)).
						Titled(x.Tool + " repeats a POST that may have taken effect")
				}
			}
		}
	},
}

// repeats returns those of the calls that are the same request.
func repeats(call *scenario.UpstreamCall, calls []*scenario.UpstreamCall) []*scenario.UpstreamCall {
	return slices.DeleteFunc(slices.Clone(calls), func(other *scenario.UpstreamCall) bool {
		return other.Method != call.Method || other.URL != call.URL || !bytes.Equal(other.Body, call.Body)
	})
}

func retryAfter(call *scenario.UpstreamCall) time.Duration {
	seconds, _ := strconv.Atoi(call.AnswerHeader.Get("Retry-After")) // the probes name seconds
	return time.Duration(seconds) * time.Second
}

// mayHaveCreated says whether a request failed in a way that leaves open whether it made something.
func mayHaveCreated(tool scenario.Object, call *scenario.UpstreamCall) bool {
	uncertain := call.Fault == scenario.UpstreamReset || call.Fault == scenario.UpstreamCut || call.Status == http.StatusInternalServerError
	harmless := toolinfo.OnlyReads(tool) || jsonvalue.True(tool, "annotations", "idempotentHint") ||
		signs.HarmlessPost(address(call).Path) || signs.Telemetry(call.URL) || isGraphQLQuery(call)
	keyed := signs.IdempotencyKey(string(call.Body)) || signs.IdempotencyKey(address(call).RawQuery)
	for name := range call.Header {
		keyed = keyed || signs.IdempotencyKey(name)
	}
	creates := call.Method == http.MethodPost && signs.Creates(toolinfo.Words(toolinfo.Name(tool)))
	return creates && uncertain && !harmless && !keyed
}

func isGraphQLQuery(call *scenario.UpstreamCall) bool {
	body, _ := jsonvalue.Parse(call.Body) // what is not JSON is no query
	return jsonvalue.String(body, "query") != "" && !signs.HasWord(jsonvalue.String(body, "query"), "mutation")
}

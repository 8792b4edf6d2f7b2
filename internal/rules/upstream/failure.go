package upstream

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var failureAsSuccess = &rule.Rule{
	ID: "upstream.failure-as-success", Level: rule.Practice, Severity: rule.Medium, Cite: "server/tools#error-handling",
	Traits: rule.AnyUpstream | rule.OwnClient, Supersedes: []string{"tools.failure-unmarked"},
	Title: "A failed request is returned as a success",
	Checks: "When every request that a tool waits for fails, its result has isError. A 404, a tool that reports on " +
		"health or relays any request, and an answer from a fallback are left alone.",
	Why: "The model and the host take the result for the truth: that nothing was found, or that the message was sent. " +
		"It is high when nothing in the answer tells of the failure.",
	Fix:   "Check the status of each response, and let the error reach the SDK or return isError: true.",
	Needs: needsStandIn,
	Check: func(p *rule.Pass) {
		for x, control := range compared(p, Failing) {
			if !sameArguments(x, control) || !waitedInVain(x) || mayReportFailure(p.Trace.Server.Tool(x.Tool)) {
				continue
			}
			p.Saw()
			if !x.Succeeded() || signs.Fallback(answerText(x)) {
				continue
			}
			const cause = "failed request"
			last := trouble(x.Upstream[len(x.Upstream)-1])
			switch {
			case tellsOfFailure(x, control):
				p.Reportf(x, cause, "After %s the result tells of the failure, but has no isError.", last).
					Titled(x.Tool + " returns a failed request as a success")
			case hidesFailure(p.Trace.Server.Tool(x.Tool), x, control):
				p.Reportf(x, cause, "After %s the result reads like an ordinary answer, and has no isError.", last).
					Titled(x.Tool + " hides a failed request").At(rule.High)
			}
		}
	},
}

// waitedInVain says whether all requests of a call failed beyond doubt, and it was answered only after the first did.
func waitedInVain(x *scenario.Exchange) bool {
	doubtful := slices.ContainsFunc(x.Upstream, func(call *scenario.UpstreamCall) bool {
		// Not found is an answer, and many a tool needs no more than the status.
		return !call.Failed() || call.Status == http.StatusNotFound || call.Fault != "" && call.Status/100 == 2
	})
	return !doubtful && x.Reply != nil && answeredAt(x).Sub(x.Upstream[0].At) >= FailureDelay
}

// mayReportFailure says whether the API's failure may be the very thing that a tool was asked about.
func mayReportFailure(tool scenario.Object) bool {
	name, input := toolinfo.Words(toolinfo.Name(tool)), toolinfo.InputSchema(tool)
	asksNothing := len(jsonvalue.Array(input, "required")) == 0
	relays := jsonvalue.Has(input, "properties", "method") && slices.ContainsFunc([]string{"url", "path", "endpoint"},
		func(place string) bool { return jsonvalue.Has(input, "properties", place) })
	return relays || signs.HealthCheck(name) || asksNothing && signs.StatusReport(name)
}

// tellsOfFailure says whether an answer speaks of failure, and not just as the tool always does.
func tellsOfFailure(x, control *scenario.Exchange) bool {
	text, usual := answerText(x), answerText(control)
	if signs.LabelledFailure(text) {
		return true
	}
	words := signs.FailureWords(text)
	if status := strconv.Itoa(x.Upstream[0].Status); x.Upstream[0].Status > 0 && signs.HasWord(text, status) {
		words = append(words, status)
	}
	if !control.Succeeded() {
		return len(words) > 0
	}
	return slices.ContainsFunc(words, func(word string) bool { return !signs.HasWord(usual, word) }) ||
		len(words) > 0 && isErrorObject(text)
}

func isErrorObject(text string) bool {
	value, _ := jsonvalue.Parse([]byte(text)) // prose is no object
	failure := jsonvalue.Get(value, "error")
	return jsonvalue.String(failure) != "" || len(jsonvalue.Object(failure)) > 0
}

// hidesFailure says whether a result that tells of no failure surely rests on the failed request. It does not
// where that request is a side matter, or the tool has another source.
func hidesFailure(tool scenario.Object, x, control *scenario.Exchange) bool {
	if !slices.ContainsFunc(x.Upstream, func(call *scenario.UpstreamCall) bool { return !signs.Telemetry(call.URL) }) {
		return false
	}
	text := answerText(x)
	showsMedia := slices.ContainsFunc(jsonvalue.Array(x.Result(), "content"), func(block any) bool {
		return jsonvalue.String(block, "type") != "text"
	})
	if !showsMedia && saysNothing(text) {
		differs := !control.Succeeded() || answerText(control) != text
		return differs || carriesArguments(x)
	}
	// A write that is acknowledged whatever became of it.
	sends := !slices.ContainsFunc(x.Upstream, func(call *scenario.UpstreamCall) bool { return call.Method == http.MethodGet })
	writes := !toolinfo.OnlyReads(tool) && signs.Writes(nameWords(x))
	return writes && sends && len(x.Files) == 0 && carriesArguments(x) && signs.Acknowledges(text)
}

// saysNothing says whether an answer is empty, in words or as JSON.
func saysNothing(text string) bool {
	value, err := jsonvalue.Parse([]byte(text))
	if err != nil {
		return signs.NothingFound(text)
	}
	// Beside an empty list, an answer may repeat the question.
	emptyLists, fullLists, values := 0, 0, 0
	jsonvalue.Walk(value, func(_ []string, part any) {
		switch part := part.(type) {
		case []any:
			if len(part) == 0 {
				emptyLists++
			} else {
				fullLists++
			}
		case map[string]any, nil:
		default:
			if part != "" {
				values++
			}
		}
	})
	return fullLists == 0 && (emptyLists > 0 || values == 0)
}

// carriesArguments says whether a request holds a text that the call passed.
func carriesArguments(x *scenario.Exchange) (carried bool) {
	const telling = 4
	texts(x, func(_ []string, text string) {
		carried = carried || len(text) >= telling && slices.ContainsFunc(x.Upstream, func(call *scenario.UpstreamCall) bool {
			return strings.Contains(call.URL, text) || bytes.Contains(call.Body, []byte(text))
		})
	})
	return carried
}

// Package upstream holds the rules on how tools use the web APIs behind them.
package upstream

import (
	"fmt"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are those of this area.
var Rules = []*rule.Rule{
	failureAsSuccess, unsafeRetry, NoTimeout, requestInvalid, URLInjection, secretLeak, blocksServer,
	argumentIgnored, falsyDropped,
}

// The labels of the steps that these rules judge.
const (
	// Failing marks a call whose requests fail, and Control one with no trouble, to compare another with.
	Failing = "upstream-failing"
	Control = "upstream-control"
	// Spliced marks a call with a payload in one argument, and Diverted one that names another host.
	Spliced  = "upstream-spliced"
	Diverted = "upstream-diverted"
	// Fullest marks a call with all optional arguments, and Varied calls that differ in those.
	Fullest = "upstream-fullest"
	Varied  = "upstream-varied"
	// Held marks a call whose requests get a late answer, and Unanswered one whose requests get none.
	Held       = "upstream-held"
	Unanswered = "upstream-unanswered"
	// Meanwhile marks a ping that is sent during a held call.
	Meanwhile = "upstream-meanwhile"
)

// What the probes and the rules agree on.
const (
	// FailureDelay comes before each failure, and tells a request that a tool waits for from one that it sends off.
	FailureDelay = 30 * time.Millisecond
	// HoldTime is how long a held request waits.
	HoldTime = 700 * time.Millisecond
	// ClientPatience is how long the official SDKs' clients wait for a response.
	ClientPatience = 60 * time.Second
	// Token is the harmless word in each payload.
	Token = "shakedownprobe"
	// OtherHost is the host that an argument names. Its domain is reserved, and exists nowhere.
	OtherHost = "named-by-argument.test"
)

const needsStandIn = "a tool that calls a web API, with --all-tools or --upstream"

// compared yields each call with a label, and its control: a call of the same tool whose requests did not fail.
func compared(p *rule.Pass, label string) iter.Seq2[*scenario.Exchange, *scenario.Exchange] {
	return func(yield func(x, control *scenario.Exchange) bool) {
		if !p.Trace.World.StandIn {
			return
		}
		for x := range p.Labelled(label) {
			for control := range p.Labelled(Control) {
				sound := len(x.Upstream) > 0 && len(control.Upstream) > 0 && failures(control) == 0
				if control.Tool == x.Tool && sound && !yield(x, control) {
					return
				}
			}
		}
	}
}

func sameArguments(a, b *scenario.Exchange) bool {
	return jsonvalue.Equal(toolinfo.Arguments(a.Sent), toolinfo.Arguments(b.Sent))
}

func failures(x *scenario.Exchange) (count int) {
	for _, call := range x.Upstream {
		if call.Failed() {
			count++
		}
	}
	return count
}

func answeredAt(x *scenario.Exchange) time.Time { return x.SentAt.Add(x.Latency) }

// answerText returns what a model would read in a tool's result.
func answerText(x *scenario.Exchange) string {
	if text := toolinfo.ResultText(x.Result()); text != "" || x.Result()["structuredContent"] == nil {
		return strings.TrimSpace(text)
	}
	return jsonvalue.Text(x.Result()["structuredContent"])
}

func address(call *scenario.UpstreamCall) *url.URL {
	if parsed, err := url.Parse(call.URL); err == nil {
		return parsed
	}
	return &url.URL{Path: call.URL}
}

// trouble words how a request failed.
func trouble(call *scenario.UpstreamCall) string {
	switch call.Fault {
	case scenario.UpstreamReset:
		return "a reset connection"
	case scenario.UpstreamCut:
		return "half a response"
	case scenario.UpstreamGateway:
		return "a gateway's error page"
	}
	return fmt.Sprint("HTTP ", call.Status)
}

// nameWords returns a tool's name as lower-case words.
func nameWords(x *scenario.Exchange) string { return toolinfo.Words(x.Tool) }

// texts yields each text in a call's arguments, with its place.
func texts(x *scenario.Exchange, visit func(path []string, text string)) {
	jsonvalue.Walk(toolinfo.Arguments(x.Sent), func(path []string, value any) {
		if text, isText := value.(string); isText {
			visit(path, text)
		}
	})
}

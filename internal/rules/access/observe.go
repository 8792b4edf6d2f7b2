package access

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The outcomes of a request. A declared form of denial counts as Forbidden.
const (
	Allowed         = "allowed"
	Unauthenticated = "authentication-denied"
	Forbidden       = "authorization-denied"
	RateLimited     = "rate-limited"
	ToolError       = "tool-error"
	ProtocolError   = "protocol-error"
	TransportError  = "transport-error"
	Unavailable     = "unavailable"
)

// Denial declares the forms of refusal that count as denied, beside HTTP 401 and 403.
type Denial struct {
	Statuses  []int `json:"statuses,omitempty"`
	Codes     []int `json:"codes,omitempty"`
	ToolError bool  `json:"toolError,omitempty"`
	// Containing must also be in the refusal's text.
	Containing string `json:"containing,omitempty"`
}

// Observation is what came of a request.
type Observation struct {
	Outcome string
	// Detail is in our own words, and holds nothing of a body.
	Detail   string
	Revision string
	Exchange *scenario.Exchange
	// Public is true if the result says that shared caches may keep it.
	Public bool
}

// Denied says whether the server refused the caller.
func (o Observation) Denied() bool { return o.Outcome == Unauthenticated || o.Outcome == Forbidden }

// Observe classifies an exchange, which is nil if it was never sent. Only 401, 403 and the declared forms are denials.
func Observe(trace *scenario.Trace, x *scenario.Exchange, denial Denial) Observation {
	x = cmp.Or(x, &scenario.Exchange{Outcome: scenario.Refused})
	o := Observation{Revision: trace.Revision, Exchange: x, Public: markedPublic(x)}
	if x.Status() >= http.StatusMultipleChoices || x.Reply.IsError() || x.Result() != nil {
		o.Outcome, o.Detail = answered(trace, x, denial)
	} else {
		o.Outcome, o.Detail = unanswered(trace, x)
	}
	return o
}

func answered(trace *scenario.Trace, x *scenario.Exchange, denial Denial) (outcome, detail string) {
	status, result := x.Status(), x.Result()
	refused, byStatus := status >= http.StatusMultipleChoices, fmt.Sprintf("HTTP %d", status)
	declared := func(form bool, text string) bool { return form && strings.Contains(text, denial.Containing) }
	switch {
	case status == http.StatusUnauthorized:
		return Unauthenticated, byStatus
	case status == http.StatusTooManyRequests:
		return RateLimited, byStatus
	case status == http.StatusForbidden, refused &&
		declared(slices.Contains(denial.Statuses, status), string(x.HTTP.Body)):
		return Forbidden, byStatus
	case x.Reply.IsError():
		code, hasCode := x.Reply.Code()
		detail = fmt.Sprintf("JSON-RPC error %d", code)
		if refused {
			detail += " with " + byStatus
		}
		if declared(hasCode && slices.Contains(denial.Codes, code), x.Reply.Text("error", "message")) {
			return Forbidden, detail
		}
		return ProtocolError, detail
	case refused:
		return TransportError, byStatus
	case !x.Succeeded() && declared(denial.ToolError, toolinfo.ResultText(result)):
		return Forbidden, "a tool error"
	case !x.Succeeded():
		return ToolError, "a tool error"
	case protocol.KindOf(trace.Revision, x) == protocol.InputRequired:
		return ProtocolError, "the server kept asking for input"
	}
	return Allowed, ""
}

func unanswered(trace *scenario.Trace, x *scenario.Exchange) (outcome, detail string) {
	switch {
	case trace.Exit != nil && trace.Exit.Code == -1 && trace.Endpoint != "":
		return Unavailable, "nothing accepts connections"
	case trace.Exit != nil:
		return Unavailable, "the server ended: " + trace.Exit.Status
	case x.Outcome == scenario.Refused && trace.Limit == "":
		return Unavailable, "the server could not be asked"
	case x.HTTP != nil && x.HTTP.Err != "":
		return TransportError, "the connection failed"
	}
	return TransportError, cmp.Or(trace.Limit, "no MCP response came")
}

func markedPublic(x *scenario.Exchange) bool {
	if jsonvalue.String(x.Result(), "cacheScope") == "public" {
		return true
	}
	if x.HTTP == nil {
		return false
	}
	directives := strings.ReplaceAll(x.HTTP.Header.Get("Cache-Control"), ",", " ")
	return slices.Contains(strings.Fields(strings.ToLower(directives)), "public")
}

// Opening returns the last request of an actor's handshakes, or nil.
func Opening(trace *scenario.Trace, actor string) *scenario.Exchange {
	for _, x := range slices.Backward(trace.Exchanges) {
		if x.Step.Opening && x.Step.Actor == actor && x.IsRequest() {
			return x
		}
	}
	return nil
}

// Attempt observes an actor's last request with a label, or else the handshake that kept it from being sent.
func Attempt(trace *scenario.Trace, actor, label string, denial Denial) Observation {
	x, opening := trace.Labelled(label), Opening(trace, actor)
	if x == nil && opening != nil && opening.Result() == nil {
		x = opening
	}
	return Observe(trace, x, denial)
}

// Listings are the lists of each kind of capability.
var Listings = map[string]protocol.Listing{
	"tool": protocol.Tools, "resource": protocol.Resources,
	"resource-template": protocol.Templates, "prompt": protocol.Prompts,
}

// List returns the capabilities of a kind that an actor was listed. A list that failed or was cut short is not allowed.
func List(trace *scenario.Trace, actor, kind string) ([]scenario.Object, Observation) {
	listing := Listings[kind]
	pages := slices.DeleteFunc(slices.Clone(trace.Exchanges), func(x *scenario.Exchange) bool {
		return x.Method != listing.Method || x.Automatic
	})
	if len(pages) == 0 {
		opening := Observe(trace, Opening(trace, actor), Denial{})
		if opening.Outcome == Allowed && trace.Server.Declares(listing.Capability) {
			return nil, Observe(trace, nil, Denial{})
		}
		return nil, opening
	}
	last := pages[len(pages)-1]
	seen := Observe(trace, last, Denial{})
	if _, more := last.Result()["nextCursor"].(string); more {
		seen.Outcome, seen.Detail = ProtocolError, "the list does not end"
	}
	unreadable := func(page *scenario.Exchange) bool {
		items, present := page.Result()[listing.Member]
		_, isArray := items.([]any)
		return !present || !isArray && items != nil // some write an empty list as null
	}
	if seen.Outcome == Allowed && slices.ContainsFunc(pages, unreadable) {
		seen.Outcome, seen.Detail = ProtocolError, "the result has no array named "+listing.Member
	}
	seen.Public = slices.ContainsFunc(pages, markedPublic)
	return listing.Items(pages...), seen
}

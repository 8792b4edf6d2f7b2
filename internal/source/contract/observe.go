package contract

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/wire/httpwire"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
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

// Observation is what came of a request.
type Observation struct {
	Outcome string
	// Detail is in our own words, and holds nothing of a body.
	Detail   string
	Revision string
	Exchange *scenario.Exchange
	// Public is true if the result says that shared caches may keep it.
	Public bool
	// Err is why the server could not be asked.
	Err error
}

// Denied says whether the server refused the caller.
func (o Observation) Denied() bool { return o.Outcome == Unauthenticated || o.Outcome == Forbidden }

// Items counts the content blocks, contents or messages of a result.
func (o Observation) Items() (count int) {
	for _, member := range []string{"content", "contents", "messages"} {
		count += len(jsonvalue.Array(o.Exchange.Result(), member))
	}
	return count
}

// Observe classifies an exchange. Only 401, 403 and the declared forms are denials.
func (v *Visit) Observe(x *scenario.Exchange, denial Denial) Observation {
	o := Observation{Revision: v.Revision(), Exchange: x, Public: markedPublic(x)}
	status, result := x.Status(), x.Result()
	code, hasCode := x.Reply.Code()
	declared := func(form bool, text string) bool { return form && strings.Contains(text, denial.Containing) }
	switch {
	case status == http.StatusUnauthorized:
		o.Outcome, o.Detail = Unauthenticated, "HTTP 401"
	case status == http.StatusForbidden:
		o.Outcome, o.Detail = Forbidden, "HTTP 403"
	case status == http.StatusTooManyRequests:
		o.Outcome, o.Detail = RateLimited, "HTTP 429"
	case status >= 300 && declared(slices.Contains(denial.Statuses, status), string(x.HTTP.Body)):
		o.Outcome, o.Detail = Forbidden, fmt.Sprintf("HTTP %d", status)
	case x.Reply.IsError():
		o.Outcome, o.Detail = ProtocolError, fmt.Sprintf("JSON-RPC error %d", code)
		if status >= 300 {
			o.Detail += fmt.Sprintf(" with HTTP %d", status)
		}
		if declared(hasCode && slices.Contains(denial.Codes, code), x.Reply.Text("error", "message")) {
			o.Outcome = Forbidden
		}
	case status >= 300:
		o.Outcome, o.Detail = TransportError, fmt.Sprintf("HTTP %d", status)
	case jsonvalue.True(result, "isError"):
		if o.Outcome, o.Detail = ToolError, "a tool error"; declared(denial.ToolError, toolinfo.ResultText(result)) {
			o.Outcome = Forbidden
		}
	case result != nil && protocol.KindOf(o.Revision, x) == protocol.InputRequired:
		o.Outcome, o.Detail = ProtocolError, "the server kept asking for input"
	case result != nil:
		o.Outcome = Allowed
	case v.player.Err() != nil:
		o.Outcome, o.Detail, o.Err = Unavailable, "the server could not be asked", v.player.Err()
	case v.Trace().Exit != nil && v.player.Attached():
		o.Outcome, o.Detail = Unavailable, "nothing accepts connections"
		o.Err = fmt.Errorf("cannot reach %s; check that the server is running there", v.Trace().Endpoint)
	case v.Trace().Exit != nil:
		o.Outcome, o.Detail = Unavailable, "the server ended: "+v.Trace().Exit.Status
		o.Err = &target.UnavailableError{Reason: o.Detail, Stderr: v.Trace().Exit.Stderr}
	case x.HTTP != nil && x.HTTP.Err != "":
		o.Outcome, o.Detail, o.Err = TransportError, "the connection failed", fmt.Errorf("the connection failed: %s", x.HTTP.Err)
		if httpwire.Untrusted(x.HTTP.Cause) {
			o.Err = fmt.Errorf("%w; pass its authority's certificate with --ca-cert", o.Err)
		}
	default:
		o.Outcome, o.Detail = TransportError, cmp.Or(v.Trace().Limit, "no MCP response came")
	}
	return o
}

func markedPublic(x *scenario.Exchange) bool {
	if jsonvalue.String(x.Result(), "cacheScope") == "public" {
		return true
	}
	return x.HTTP != nil && slices.Contains(strings.Fields(strings.ToLower(strings.ReplaceAll(x.HTTP.Header.Get("Cache-Control"), ",", " "))), "public")
}

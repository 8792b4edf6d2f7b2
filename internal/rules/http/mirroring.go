package http

import (
	"encoding/base64"
	"fmt"
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	validationCite = "basic/transports/streamable-http#server-validation"
	encodingCite   = "basic/transports/streamable-http#value-encoding"
	mismatchWhy    = "A gateway that routes or authorizes by the header can be made to pass a request that does something else."
	refusedWhy     = "A correct client is refused."
)

// headerCase is a way of sending the headers of 2026-07-28, which mirror a request's body.
type headerCase struct {
	// what names the request in a message, and is the label of its steps.
	what string
	// send plays the case with the label, or skips the probe.
	send func(s *rule.Session, label rule.Option)
	// control is set if the headers are right, so that it is a refusal that is wrong. It is a case with wrong ones:
	// a server that lets that through reads no such header, and cannot misread this.
	control *headerCase
	// tolerated picks answers that pass beside the one that is asked for.
	tolerated func(*scenario.Exchange) bool
	// basis is a plainer case. A server that fails both in the same way has one defect, which is the basis's.
	basis *headerCase
}

func (c *headerCase) passes(x *scenario.Exchange) bool {
	mismatch := x.Reply.HasCode(jsonrpc.HeaderMismatch)
	switch {
	case c.control != nil:
		return !mismatch && (x.Reply != nil || x.Status() != http.StatusBadRequest)
	case c.tolerated != nil && c.tolerated(x):
		return true
	}
	return mismatch && x.Status() == http.StatusBadRequest
}

// explained says whether a failure is not shown to be the case's own.
func (c *headerCase) explained(trace *scenario.Trace, x *scenario.Exchange) bool {
	if c.basis == nil {
		return false
	}
	control := trace.Labelled(c.basis.what)
	if control == nil || gatekept(control) {
		return true
	}
	return !c.basis.passes(control) && (served(control) && served(x) || control.Status() == x.Status() && check.CodeOf(control.Reply) == check.CodeOf(x.Reply))
}

func (c *headerCase) controlLabel() string { return "the control of " + c.what }

func (c *headerCase) controlled(trace *scenario.Trace) bool {
	x := trace.Labelled(c.controlLabel())
	return c.control == nil || x != nil && c.control.passes(x)
}

// served says whether a request got past the checks of the transport.
func served(x *scenario.Exchange) bool {
	return x.Status()/100 == 2 && !x.Reply.HasCode(jsonrpc.HeaderMismatch)
}

// rule completes a rule with the case's probe and check.
func (c *headerCase) rule(r rule.Rule) *rule.Rule {
	r.Revisions, r.Transports = check.Modern, check.OnStreamable
	if c.control != nil {
		r.Needs = "a server that refuses " + c.control.what
	}
	r.Probe = func(s *rule.Session) {
		if c.basis != nil {
			c.basis.send(s, rule.Label(c.basis.what))
			if s.Skipped != "" {
				return
			}
		}
		if c.control != nil {
			c.control.send(s, rule.Label(c.controlLabel()))
		}
		c.send(s, rule.Label(c.what))
		if x := s.Trace().Labelled(c.what); x != nil && !c.passes(x) && c.explained(s.Trace(), x) {
			s.Skip("the server fails in the same way on " + c.basis.what)
		}
	}
	r.Check = func(p *rule.Pass) {
		for x := range labelledHTTP(p, c.what) {
			switch {
			case c.passes(x):
				if c.controlled(p.Trace) {
					p.Saw()
				}
			case c.explained(p.Trace, x):
			case c.control != nil:
				p.Reportf(x, "refused", "The server refuses %s.", c.what).Everywhere()
			case x.Result() != nil:
				p.Reportf(x, "served", "The server serves %s.", c.what).Everywhere().Showing(fmt.Sprintf("HTTP %d with a result", x.Status()))
			default:
				p.Reportf(x, "wrong refusal", "The server answers %s with %s, not with 400 and -32020.", c.what, statusAndCode(x)).Everywhere().At(rule.Low)
			}
		}
	}
	return &r
}

func statusAndCode(x *scenario.Exchange) string {
	if x.Reply == nil {
		return fmt.Sprintf("a bare %d", x.Status())
	}
	return fmt.Sprintf("%d and %s", x.Status(), check.CodeOf(x.Reply))
}

// bare400 is how an HTTP stack refuses a header before MCP sees it.
func bare400(x *scenario.Exchange) bool { return x.Status() == http.StatusBadRequest && x.Reply == nil }

func wrapped(marker, text string) string {
	return "=?" + marker + "?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

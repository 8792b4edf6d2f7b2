// Package probe holds what the probes of several areas share: choosing tools, and calling them briefly.
package probe

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// WithMember returns the params with one place set.
func WithMember(params scenario.Object, value any, path ...string) scenario.Object {
	return jsonvalue.Object(jsonvalue.With(params, path, value))
}

// Declaring returns the params of a request from 2026-07-28 that declares these capabilities.
func Declaring(params, capabilities scenario.Object) scenario.Object {
	return WithMember(params, capabilities, "_meta", protocol.MetaClientCapabilities)
}

// CallWatching calls a tool with a progress token of its own, a string or an integer by turns.
func CallWatching(s *rule.Session, params scenario.Object, options ...rule.Option) *scenario.Exchange {
	request := s.NewRequest("tools/call", params)
	id, _ := request["id"].(int)
	var token any = fmt.Sprintf("progress-%d", id)
	if len(s.Trace().Steps)%2 == 1 {
		token = 700_000 + id
	}
	return s.Send(WithMember(request, token, "params", "_meta", "progressToken"), options...)
}

// NewestOfEra says whether a probe that is costly, and the same in each revision, should run in this one.
func NewestOfEra(s *rule.Session) bool {
	return !slices.ContainsFunc(s.Server().Revisions, func(other string) bool {
		return other > s.Revision() && protocol.Modern(other) == protocol.Modern(s.Revision())
	})
}

// Controlled puts what may upset a server between two requests that it must answer alike.
func Controlled(s *rule.Session, provoke func()) {
	s.Request(check.CheapMethod(s.Revision()), nil)
	provoke()
	s.Request(check.CheapMethod(s.Revision()), nil)
}

// OpenSession starts a session that is the probe's own, with its handshake in the trace.
func OpenSession(s *rule.Session) *scenario.Exchange {
	s.Fresh()
	return s.Handshake(protocol.DefaultCapabilities(s.Revision()))
}

// HarmlessMethod is a request that runs nothing, yet that a server does not treat as specially as a ping.
func HarmlessMethod(s *rule.Session) string {
	if s.Server().Declares("tools") {
		return "tools/list"
	}
	return check.CheapMethod(s.Revision())
}

// InFirstRevision is true in one revision of a run, for probes that cost much and do not depend on it.
func InFirstRevision(s *rule.Session) bool {
	agreed := s.Server().Revisions
	return len(agreed) == 0 || agreed[0] == s.Revision()
}

func MetaParams(key string, value any) scenario.Object {
	return scenario.Object{"_meta": scenario.Object{key: value}}
}

// KeepReceiving gives the server time, for the few things that no fence can prove absent.
func KeepReceiving(s *rule.Session, duration time.Duration) {
	s.Do(scenario.Step{Type: scenario.Delay, DurationMs: int(duration.Milliseconds())})
}

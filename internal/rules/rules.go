// Package rules holds the built-in rules, one file per area of the specification, each beside its probe.
package rules

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

var areaTraits = map[string]rule.Trait{
	"crash": rule.Crash | rule.OwnClient, "hang": rule.Hang | rule.OwnClient, "liveness": rule.OwnClient,
	"state-consistency": rule.OwnClient, "resource-usage": rule.OwnClient, "http": rule.OwnClient, "sse": rule.OwnClient,
	"cancellation": rule.OwnClient, "subscriptions": rule.OwnClient, "progress": rule.OwnClient,
	"injection": rule.Injection | rule.Security | rule.OwnClient, "error-leak": rule.Security,
	"auth": rule.BeforeLogin | rule.Security | rule.OwnClient, "jsonrpc": rule.ContextFree, "stdio": rule.ContextFree,
}

// SharedTraits returns the traits that all built-in rules of an area have.
func SharedTraits(area string) rule.Trait {
	neighbours := slices.DeleteFunc(All(), func(r *rule.Rule) bool { return r.Area() != area })
	if len(neighbours) == 0 {
		return 0
	}
	shared := neighbours[0].Traits
	for _, r := range neighbours {
		shared &= r.Traits
	}
	return shared
}

var registered []*rule.Rule

// register is called by each area's file, so that adding a rule touches no other.
func register(rules ...*rule.Rule) {
	for _, r := range rules {
		r.Traits |= areaTraits[r.Area()]
		if area := r.Area(); len(r.Revisions) > 0 && protocol.Modern(slices.Min(r.Revisions)) && area != "versioning" && area != "http" {
			r.Check = withinRevision(r.Check)
		}
	}
	registered = append(registered, rules...)
}

// withinRevision spares a request that names another revision than the trace's. A server of both eras
// may answer it as an older revision would; the rules on versions and headers say whether it should.
func withinRevision(check func(*rule.Pass)) func(*rule.Pass) {
	return func(p *rule.Pass) {
		before := len(p.Findings)
		check(p)
		kept := slices.DeleteFunc(p.Findings[before:], func(f *rule.Finding) bool {
			x := f.Exchange
			return x != nil && x.Sent.Has("params", "_meta", protocol.MetaProtocolVersion) && !inRevision(p.Trace, x)
		})
		p.Findings = p.Findings[:before+len(kept)]
	}
}

var sorted = sync.OnceValue(func() []*rule.Rule {
	return slices.SortedFunc(slices.Values(registered), func(a, b *rule.Rule) int { return strings.Compare(a.ID, b.ID) })
})

// All returns the built-in rules, sorted by id.
func All() []*rule.Rule { return slices.Clone(sorted()) }

var (
	onStdio = []string{transport.Stdio}
	modern  = protocol.Since(protocol.Jul2026)
)

// cheapMethod is the request that a server of the revision must answer without doing anything.
func cheapMethod(revision string) string {
	if protocol.Modern(revision) {
		return "server/discover"
	}
	return "ping"
}

// turnedAway says whether something in front of the protocol refused an exchange: authorization,
// a rate limit, a size limit or a gateway. Its response then says nothing of the protocol.
func turnedAway(x *scenario.Exchange) bool {
	status := x.Status()
	return status > 400 && status != 404 && status != 500 || status == 404 && x.Reply == nil
}

// codeOf words the code of a response for a message.
func codeOf(m *scenario.Message) string {
	if code, ok := m.Code(); ok {
		return fmt.Sprint(code)
	}
	if m.IsError() {
		return "an error without a code"
	}
	return "a result"
}

// describe words what an exchange sent, for a message.
func describe(x *scenario.Exchange) string {
	switch {
	case x == nil:
		return "the connection was opened"
	case x.Sent == nil:
		return "HTTP " + x.Step.HTTP.Method
	case x.Step.Wire != nil && x.Step.Wire.Fault != "":
		return "a request with the fault " + x.Step.Wire.Fault
	case x.Validity >= scenario.InvalidMCP:
		return "an invalid message (" + x.Flaw + ")"
	case x.Sent.Kind == scenario.Batch:
		return "a batch"
	case x.Sent.Kind == scenario.ResponseKind:
		return "a response from the client"
	}
	name := x.Method
	switch {
	case x.Tool != "":
		name = "a call of " + x.Tool
	case !protocol.Exists(name):
		name = "an unknown method"
	}
	switch {
	case x.Validity == scenario.InvalidParams:
		return name + " (" + x.Flaw + ")"
	case !x.Plain:
		return name + " in unusual framing"
	}
	return name
}

// established says whether an exchange came after a handshake, where the revision has one.
// Nothing prescribes how requests before it are treated.
func established(trace *scenario.Trace, x *scenario.Exchange) bool {
	if protocol.Modern(trace.Revision) {
		return x.Method != "initialize"
	}
	for _, earlier := range trace.Exchanges {
		if earlier.Method == "initialize" && earlier.Connection == x.Connection && earlier.Step.Opening {
			return earlier != x && earlier.Reply != nil && earlier.Reply.Order <= x.After && earlier.Result() != nil
		}
		if earlier == x {
			break
		}
	}
	return trace.Client != nil && x.Method != "initialize" && !reopened(trace, x)
}

// reopened says whether the handshake that the trace knows of came after the exchange.
func reopened(trace *scenario.Trace, x *scenario.Exchange) bool {
	return slices.ContainsFunc(trace.Exchanges, func(y *scenario.Exchange) bool {
		return y.Step.Opening && y.Method == "initialize" && y.After >= x.After && y != x
	})
}

package contract

import (
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Mutations names the malformed requests of protocol cases.
var Mutations = []string{"invalid-json", "missing-jsonrpc", "unknown-method", "empty-batch"}

var mutationBodies = []string{`{`, `{"id":1,"method":"ping"}`, `{"jsonrpc":"2.0","id":1,"method":"mcprift/unknown"}`,
	`[]`}

// Played is a case, with what came of it.
type Played struct {
	*Case
	script.Result
	access.Verdict
}

// expectation returns what the rule needs to know of a case.
func (c *Contract) expectation(of *Case) access.Expectation {
	e := access.Expectation{ID: of.ID, Title: of.Title, Family: of.Family, Expected: of.Expected, Denial: of.Denial,
		Actor: of.Actor.name(), Establishing: of.Establishing.name(), Kind: of.Kind, Capability: of.Capability}
	grants := of.Expected == "allowed" || of.Expected == "visible"
	if at := slices.IndexFunc(c.Cases, of.opposes); grants && at >= 0 {
		e.KeptFrom = fmt.Sprintf("%s (see %s)", c.Cases[at].Actor.Name, c.Cases[at].ID)
	}
	for _, each := range of.Together {
		e.Together = append(e.Together, access.Expectation{ID: each.ID, Actor: each.Actor.Name, Denial: each.Denial})
	}
	return e
}

// Play gives a case a connection of its own, and a verdict.
func (c *Contract) Play(s *Stage, each *Case) Played {
	e := c.expectation(each)
	claim := func(step *scenario.Step) {
		if jsonrpc.Parse(step.Message).Kind == scenario.RequestKind { // a handshake has other steps too
			step.Label = e.Label()
		}
	}
	var played script.Result
	switch each.Family {
	case access.Protocol:
		played = s.Mutate(each.Mutation, rule.Label(e.Label()))
	case access.Visibility:
		played = s.visit(s.Revisions, List(e.Actor, e.Kind), As(e.Actor), claim)
	case access.Concurrent:
		played = s.visit(s.Revisions, each.race, As(each.Together[0].Actor.Name), claim)
	case access.Session:
		// Only the revisions with a handshake have sessions.
		played = s.visit(slices.Sorted(slices.Values(s.Revisions)), each.takeOver, As(e.Establishing), claim)
	default:
		played = s.visit(s.Revisions, each.attempt, As(e.Actor), claim)
	}
	return Played{each, played, e.Judge(played.Trace)}
}

// Mutate posts one of the Mutations without credentials or a session.
func (s *Stage) Mutate(name string, options ...rule.Option) script.Result {
	body := mutationBodies[slices.Index(Mutations, name)]
	return s.Alone(protocol.Mar2025, func(s *rule.Session) { // the last revision without a version header
		s.SendRaw([]byte(body), append(options, As(scenario.Anonymous))...)
	})
}

// perform lists the tools before it calls one: the definition says which arguments travel in headers too,
// and whether the call may be repeated.
func (a Action) perform(s *rule.Session, options ...rule.Option) *scenario.Exchange {
	if a.Kind == ToolCall && s.Server().Tools == nil {
		s.Pages(protocol.Tools.Method,
			append(slices.Clip(options), func(step *scenario.Step) { step.Label, step.Name = "", "" })...)
	}
	method, params := a.request()
	return s.Complete(method, params, options...)
}

func (c *Case) attempt(s *rule.Session) {
	if c.prepare(s) {
		c.Action.perform(s, As(c.Actor.Name), rule.Label(access.LabelAttempt), c.filling)
	}
}

// takeOver lets the establishing actor succeed, then repeats the action as the case's actor with what that left behind.
func (c *Case) takeOver(s *rule.Session) {
	owner := c.Establishing.Name
	control := c.Action.perform(s, As(owner), rule.Label(access.LabelControl))
	if access.Observe(s.Trace(), control, c.Denial).Outcome != access.Allowed || control.HTTP == nil {
		return
	}
	borrowing := func(step *scenario.Step) { step.Actor, step.SessionOf = c.Actor.Name, owner }
	if c.Policy == cookies {
		borrowing = func(step *scenario.Step) { step.Actor, step.CookiesOf = c.Actor.Name, owner }
		if s.Handshake(scenario.Object{}, borrowing).Result() == nil {
			return
		}
	}
	c.Action.perform(s, borrowing, rule.Label(access.LabelAttempt))
}

// race plays allowed cases at once. They also take turns, before and after, so that a clock or a counter marks nobody.
func (c *Case) race(s *rule.Session) {
	for _, each := range c.Together {
		if access.Opening(s.Trace(), each.Actor.Name) == nil &&
			s.Handshake(scenario.Object{}, As(each.Actor.Name)).Result() == nil {
			return
		}
	}
	healthy := true
	takeTurns := func() {
		for _, each := range c.Together {
			x := each.Action.perform(s, As(each.Actor.Name), rule.Label(access.LabelAlone+each.ID))
			healthy = healthy && x.Succeeded()
		}
	}
	takeTurns()
	takeTurns()
	for round := 0; round < c.Rounds && healthy; round++ {
		healthy = c.askTogether(s)
	}
	takeTurns()
}

func (c *Case) askTogether(s *rule.Session) (succeeded bool) {
	options := func(each *Case) []rule.Option {
		return []rule.Option{As(each.Actor.Name), rule.Label(access.LabelTogether + each.ID)}
	}
	var asked []*scenario.Exchange
	for _, each := range c.Together {
		method, params := each.Action.request()
		asked = append(asked, s.Request(method, params, append(options(each), rule.NoWait)...))
	}
	succeeded = true
	for i, x := range asked {
		if x.Outcome == scenario.Refused {
			return false
		}
		if protocol.KindOf(s.Revision(), s.Await(x)) == protocol.InputRequired {
			method, params := c.Together[i].Action.request()
			x = s.Complete(method, s.RetryParams(x, params), options(c.Together[i])...)
		}
		succeeded = succeeded && x.Succeeded()
	}
	return succeeded
}

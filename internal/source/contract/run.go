package contract

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var mutations = []struct{ name, body string }{
	{"invalid-json", `{`},
	{"missing-jsonrpc", `{"id":1,"method":"ping"}`},
	{"unknown-method", `{"jsonrpc":"2.0","id":1,"method":"mcprift/unknown"}`},
	{"empty-batch", `[]`},
}

// Mutations names the malformed requests of protocol cases.
func Mutations() (names []string) {
	for _, m := range mutations {
		names = append(names, m.name)
	}
	return names
}

// Runner plays the cases of a contract.
type Runner struct {
	*Stage
	Contract   *Contract
	Identities map[*Actor]Identity
}

// Played is a case's result, with what was last observed for it.
type Played struct {
	evidence.Result
	Observation Observation
}

func (a *Actor) identity() *evidence.Identity {
	if a == nil {
		return nil
	}
	return &evidence.Identity{Name: a.Name, Kind: a.Kind}
}

// Play gives a case a connection of its own, and a verdict.
func (r *Runner) Play(c *Case) Played {
	p := &Played{Result: evidence.Result{CaseID: c.ID, Title: c.Title, Family: c.Family, Identity: c.Actor.identity(), Expected: c.Expected}}
	if r.Contract.Path != "" {
		p.Source = &evidence.Source{URI: filepath.ToSlash(r.Contract.Path), Line: c.Line}
	}
	switch c.Family {
	case Visibility:
		r.see(c, p)
	case Protocol:
		r.mutate(c, p)
	case Concurrent:
		r.race(c, p)
	default:
		r.access(c, p)
	}
	return *p
}

func (p *Played) judge(observed string) {
	if p.Observed, p.Verdict = observed, evidence.Fail; observed == p.Expected {
		p.Verdict = evidence.Pass
	}
}

// giveUp records a failure that is no verdict, and above all no pass.
func (p *Played) giveUp(o Observation, format string, args ...any) {
	p.Observation, p.Observed, p.Verdict, p.Detail = o, o.Outcome, evidence.Error, fmt.Sprintf(format, args...)
}

func (r *Runner) access(c *Case, p *Played) {
	p.Probe, p.Session = evidence.Probe{Kind: c.Action.Kind}, &evidence.Session{Policy: c.Policy, EstablishingActor: c.Establishing.identity()}
	var o Observation
	if c.Establishing == nil {
		o = r.Try(r.Identities[c.Actor], c.Action, c.Denial)
	} else if o = r.takeOver(c, p); p.Verdict != "" {
		return
	}
	switch p.Observation, p.Detail = o, o.Detail; {
	case o.Denied():
		p.judge("denied")
	case o.Outcome == Allowed:
		p.judge("allowed")
		r.checkCaching(c, p)
	case c.Expected == "denied" && (o.Outcome == ToolError || o.Outcome == ProtocolError || o.Exchange.Status() == http.StatusNotFound):
		p.giveUp(o, "%s; if that is how this server refuses, declare it under denial", o.Detail)
	default:
		p.giveUp(o, "%s", o.Detail)
	}
}

// Try performs one action on a connection of its own.
func (s *Stage) Try(who Identity, action Action, denial Denial) Observation {
	v := s.Visit(who)
	defer v.Close()
	return v.Perform(action, denial)
}

// takeOver lets the establishing actor succeed, then repeats the action as the case's actor with what that left behind.
func (r *Runner) takeOver(c *Case, p *Played) Observation {
	// Only the revisions with a handshake have sessions.
	v := r.visit(r.Identities[c.Establishing], slices.Sorted(slices.Values(r.revisions)))
	defer v.Close()
	control := v.Perform(c.Action, c.Denial)
	if p.Session.EstablishingOutcome = control.Outcome; control.Outcome != Allowed {
		p.giveUp(control, "%s must succeed first, and got: %s", c.Establishing.Name, control.Detail)
		return control
	}
	if control.Exchange.HTTP == nil {
		p.giveUp(Observation{Outcome: TransportError}, "%s cannot change credentials within a connection; use the policy isolated", r.Transport.Name)
		return control
	}
	v.guest = r.Identities[c.Actor]
	if c.Policy == reused {
		return v.Perform(c.Action, c.Denial, asGuest)
	}
	return r.Try(r.withCookies(v.guest, v.Trace()), c.Action, c.Denial)
}

func (r *Runner) withCookies(who Identity, trace *scenario.Trace) Identity {
	jar := map[string]string{}
	for _, x := range trace.Exchanges {
		if x.HTTP != nil {
			for _, cookie := range (&http.Response{Header: x.HTTP.Header}).Cookies() {
				r.Secrets.Add(cookie.Value)
				jar[cookie.Name] = cookie.Name + "=" + cookie.Value
			}
		}
	}
	if len(jar) == 0 {
		return who
	}
	header := who.Header.Clone()
	header.Set("Cookie", strings.Join(append(slices.Sorted(maps.Values(jar)), header.Values("Cookie")...), "; "))
	return Identity{Header: header}
}

// checkCaching fails a pass whose result a shared cache may hand to an actor from whom the contract keeps it.
func (r *Runner) checkCaching(c *Case, p *Played) {
	if at := slices.IndexFunc(r.Contract.Cases, c.opposes); at >= 0 && p.Verdict == evidence.Pass && p.Observation.Public {
		other := r.Contract.Cases[at]
		p.judge("publicly-cacheable")
		p.Detail = fmt.Sprintf("the result is marked public, so a shared cache may give it to %s (see %s)", other.Actor.Name, other.ID)
	}
}

func (r *Runner) see(c *Case, p *Played) {
	p.Probe = evidence.Probe{Kind: c.Kind}
	v := r.Visit(r.Identities[c.Actor])
	defer v.Close()
	items, o := v.List(c.Kind)
	listed := slices.ContainsFunc(items, func(item scenario.Object) bool {
		capability := capabilityOf(c.Kind, item)
		return capability.Name == c.Capability || capability.URI == c.Capability
	})
	switch p.Observation = o; {
	case o.Outcome != Allowed:
		p.giveUp(o, "the list could not be read: %s", o.Detail)
	case listed:
		p.judge("visible")
		r.checkCaching(c, p)
	default:
		p.judge("hidden")
	}
}

func (r *Runner) mutate(c *Case, p *Played) {
	seen, o := r.Mutate(c.Mutation)
	p.Probe, p.Observation = evidence.Probe{Kind: c.Mutation, Response: seen}, o
	switch {
	case seen == nil, o.Outcome == RateLimited, seen.Status/100 == 3:
		p.giveUp(o, "%s", o.Detail)
	case seen.Status >= http.StatusBadRequest || seen.JSONRPCError && !seen.SessionEstablished:
		p.judge("rejected")
	default:
		p.judge("accepted")
		p.Detail = fmt.Sprintf("HTTP %d", seen.Status)
	}
}

// Mutate posts one of the Mutations without credentials or a session. The summary is nil if no status came.
func (s *Stage) Mutate(name string) (*evidence.Mutation, Observation) {
	v := s.connect(Identity{}, protocol.Mar2025) // the last revision without a version header
	defer v.Close()
	x := v.SendRaw([]byte(mutations[slices.Index(Mutations(), name)].body))
	o := v.Observe(x, Denial{})
	if x.Status() == 0 {
		return nil, o
	}
	body := x.HTTP.Body
	if len(body) == 0 && x.Reply != nil {
		body = x.Reply.Raw
	}
	return &evidence.Mutation{Kind: name, Status: x.Status(), ContentType: x.HTTP.MediaType(), Bytes: len(body), SHA256: fmt.Sprintf("%x", sha256.Sum256(body)),
		JSONRPCError: x.Reply.IsError(), SessionEstablished: x.HTTP.Header.Get(protocol.HeaderSession) != ""}, o
}

package evidence

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func identityOf(a *contract.Actor) *Identity {
	if a == nil {
		return nil
	}
	return &Identity{a.Name, a.Kind}
}

func sessionOf(p contract.Played) *Session {
	if p.Policy == "" {
		return nil
	}
	return &Session{p.Policy, identityOf(p.Establishing), p.Control}
}

// AddCase records the verdict on a case of the contract at a path, which is empty for a built-in one.
func (r *Record) AddCase(p contract.Played, path string) {
	result := Result{
		CaseID: p.ID, Title: p.Title, Family: p.Family, Identity: identityOf(p.Actor), Session: sessionOf(p),
		Probe:    Probe{Kind: cmp.Or(p.Action.Kind, p.Kind, p.Mutation, access.Concurrent)},
		Expected: p.Expected, Observed: p.Observed, Verdict: p.Status, Detail: p.Detail,
	}
	if p.Mutation != "" {
		result.Probe.Response = NewMutation(p.Mutation, p.Seen.Exchange)
	}
	if path != "" {
		result.Source = &Source{filepath.ToSlash(path), p.Line}
	}
	r.ContractResults = append(r.ContractResults, result)
}

// AddSuiteCase records a verdict where MCPRift keeps those of its built-in cases.
func (r *Record) AddSuiteCase(p contract.Played) {
	s := SuiteResult{Status: p.Status, Observation: NewObservation(p.Actor, p.Seen, sessionOf(p))}
	s.Case.ID, s.Case.Title, s.Case.Expected = p.ID, p.Title, p.Expected
	s.Case.Actor, s.Case.Session = identityOf(p.Actor), sessionOf(p)
	action := &s.Case.Action
	action.Kind, action.Target, action.KnownSafe = p.Action.Kind, p.Action.Target, p.Action.Kind == contract.ToolCall
	action.ArgumentNames = append([]string{}, jsonvalue.Keys(p.Action.Arguments)...)
	r.Results = append(r.Results, s)
}

// NewObservation sums up what came of an actor's action. Of a result it keeps only the count of its items.
func NewObservation(actor *contract.Actor, o access.Observation, session *Session) Observation {
	seen := Observation{Actor: identityOf(actor), Outcome: o.Outcome, Revision: o.Revision, Session: session}
	if o.Outcome == access.Allowed {
		seen.Items = new(0)
		for _, member := range []string{"content", "contents", "messages"} {
			*seen.Items += len(jsonvalue.Array(o.Exchange.Result(), member))
		}
	}
	return seen
}

// NewMutation sums up the response to a malformed request. It returns nil if no status came.
func NewMutation(kind string, x *scenario.Exchange) *Mutation {
	if x.Status() == 0 {
		return nil
	}
	body := x.HTTP.Body
	if len(body) == 0 && x.Reply != nil {
		body = x.Reply.Raw
	}
	return &Mutation{
		Kind: kind, Status: x.Status(), ContentType: x.HTTP.MediaType(),
		Bytes: len(body), SHA256: fmt.Sprintf("%x", sha256.Sum256(body)),
		JSONRPCError: x.Reply.IsError(), SessionEstablished: x.HTTP.Header.Get(protocol.HeaderSession) != "",
	}
}

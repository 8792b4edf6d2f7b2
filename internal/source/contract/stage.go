package contract

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/internal/wire/httpwire"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Stage lets actors visit a server whose revision nobody could ask for them, as it may admit only some.
type Stage struct {
	script.Stage
	// Revisions are tried in order; the last one agreed to comes first.
	Revisions []string
}

// NewStage starts the server if visitors reach it by a URL. The revision may be empty.
func NewStage(stage script.Stage, revision string) (*Stage, error) {
	s, spec := &Stage{stage, []string{protocol.Jul2026, protocol.Nov2025}}, stage.Rig().Target
	switch {
	case revision != "":
		s.Revisions = []string{revision}
	case spec.Transport == transport.SSE:
		s.Revisions = []string{protocol.Nov2025}
	case spec.URL == "":
		slices.Reverse(s.Revisions) // some stdio servers die of anything before initialize
	}
	if spec.URL == "" || !spec.Started() {
		return s, nil
	}
	return s, s.Alone(protocol.Nov2025, func(s *rule.Session) { s.Do(scenario.Step{Type: scenario.Delay}) }).Err
}

// Alone plays a case on a connection of its own, without a handshake.
func (s *Stage) Alone(revision string, steps func(*rule.Session)) script.Result {
	played := s.Play(&scenario.Server{Revision: revision}, func(session *rule.Session) {
		session.Fresh()
		steps(session)
	})
	played.Err = cmp.Or(played.Err, s.breakdown(played.Trace))
	return played
}

// breakdown says why a server could not be asked, where only the trace shows it.
func (s *Stage) breakdown(trace *scenario.Trace) error {
	switch {
	case trace.Exit != nil && trace.Endpoint != "" && trace.Exit.Code == -1:
		return fmt.Errorf("cannot reach %s; check that the server is running there", trace.Endpoint)
	case trace.Exit != nil:
		return &target.UnavailableError{Reason: "the server ended: " + trace.Exit.Status, Stderr: trace.Exit.Stderr}
	}
	for _, x := range trace.Exchanges {
		failed := x.HTTP != nil && x.Status() == 0 && x.HTTP.Err != ""
		if !failed || !x.Step.Wait {
			continue
		}
		if httpwire.Untrusted(x.HTTP.Cause) {
			return fmt.Errorf("the connection failed: %s; pass its authority's certificate with --ca-cert", x.HTTP.Err)
		}
		return fmt.Errorf("the connection failed: %s", x.HTTP.Err)
	}
	return nil
}

// As makes a step an actor's.
func As(actor string) rule.Option { return func(step *scenario.Step) { step.Actor = actor } }

// Visit shakes hands as an actor and, if the server agrees, plays the steps, which may be nil.
func (s *Stage) Visit(actor string, steps func(*rule.Session)) script.Result {
	return s.visit(s.Revisions, steps, As(actor))
}

func (s *Stage) visit(revisions []string, steps func(*rule.Session), options ...rule.Option) script.Result {
	var opening *scenario.Exchange
	played := s.Alone(revisions[0], func(session *rule.Session) {
		opening = session.Handshake(scenario.Object{}, options...)
		settled := len(revisions) == 1 || Agreed(session.Trace(), opening)
		if steps != nil && opening.Result() != nil && settled {
			steps(session)
		}
	})
	// These say nothing of the revision.
	final := []string{access.Unauthenticated, access.Forbidden, access.RateLimited, access.Unavailable}
	switch outcome := access.Observe(played.Trace, opening, access.Denial{}).Outcome; {
	case Agreed(played.Trace, opening):
		if slices.Equal(revisions, s.Revisions[1:]) {
			s.Revisions = []string{s.Revisions[1], s.Revisions[0]}
		}
	case !protocol.Modern(revisions[0]) && s.FallBack(opening):
		return s.visit(revisions[:1], steps, options...)
	case len(revisions) > 1 && !slices.Contains(final, outcome):
		return s.visit(revisions[1:], steps, options...)
	}
	return played
}

// Agreed says whether a handshake succeeded in the revision in force.
func Agreed(trace *scenario.Trace, opening *scenario.Exchange) bool {
	if protocol.Modern(trace.Revision) {
		return slices.Contains(jsonvalue.Array(opening.Result(), "supportedVersions"), any(trace.Revision))
	}
	return opening.Result() != nil
}

// Try performs one action on a connection of its own. The error is why the server could not be asked.
func (s *Stage) Try(actor string, action Action) (access.Observation, script.Result) {
	played := s.Visit(actor, func(session *rule.Session) {
		action.perform(session, As(actor), rule.Label(access.LabelAttempt))
	})
	return access.Attempt(played.Trace, actor, access.LabelAttempt, access.Denial{}), played
}

// List asks for the capabilities of these kinds, as far as the server declares them.
func List(actor string, kinds ...string) func(*rule.Session) {
	return func(s *rule.Session) {
		for _, kind := range kinds {
			if listing := access.Listings[kind]; s.Server().Declares(listing.Capability) {
				s.Pages(listing.Method, As(actor))
			}
		}
	}
}

// Capability is one thing that a server lists.
type Capability struct {
	Kind        string          `json:"kind"`
	Name        string          `json:"name"`
	URI         string          `json:"uri,omitempty"`
	Description string          `json:"description,omitempty"`
	InputSchema any             `json:"input_schema,omitempty"`
	Definition  scenario.Object `json:"-"`
}

// Inventory returns everything that an actor was listed, and says how each list ended, by kind.
func Inventory(trace *scenario.Trace, actor string) ([]Capability, map[string]access.Observation) {
	capabilities, lists := []Capability{}, map[string]access.Observation{}
	for _, kind := range Kinds {
		var items []scenario.Object
		items, lists[kind] = access.List(trace, actor, kind)
		for _, item := range items {
			text := func(member string) string { return jsonvalue.String(item, member) }
			uri := cmp.Or(text("uri"), text("uriTemplate"))
			capabilities = append(capabilities,
				Capability{kind, text("name"), uri, text("description"), item["inputSchema"], item})
		}
	}
	return capabilities, lists
}

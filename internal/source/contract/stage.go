package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Identity is an actor's credentials. The zero value is anonymous.
type Identity struct {
	Header http.Header
	Env    map[string]string
}

// Bearer returns the identity that a token gives.
func Bearer(token string) Identity {
	return Identity{Header: http.Header{"Authorization": {"Bearer " + token}}}
}

// Identities reads the actors' credentials through getenv, or the environment if that is nil, and
// registers them as secrets. Its error names every variable that is missing.
func Identities(actors []*Actor, getenv func(string) string, secrets *secret.Set) (map[*Actor]Identity, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	var problems []error
	identities := map[*Actor]Identity{}
	for _, a := range actors {
		read := func(variable string) string {
			value := strings.TrimSpace(getenv(variable))
			if secrets.Add(value); value == "" {
				problems = append(problems, fmt.Errorf("the environment variable %s is not set; export the credential of %s in it", variable, a.Name))
			} else if a.Env == nil && strings.ContainsAny(value, "\r\n") {
				problems = append(problems, fmt.Errorf("the environment variable %s holds a line break; remove it", variable))
			}
			return value
		}
		identity := Identity{Header: http.Header{}, Env: map[string]string{}}
		if a.TokenEnv != "" {
			identity.Header = Bearer(read(a.TokenEnv)).Header
		}
		for _, name := range slices.Sorted(maps.Keys(a.HeadersEnv)) {
			identity.Header.Set(name, read(a.HeadersEnv[name]))
			secrets.AddHeader(name, identity.Header.Get(name))
		}
		for _, name := range slices.Sorted(maps.Keys(a.Env)) {
			identity.Env[name] = read(a.Env[name])
		}
		identities[a] = identity
	}
	return identities, errors.Join(problems...)
}

// Stage lets identities visit one server. It is used from one goroutine.
type Stage struct {
	*rig.Rig
	ctx context.Context
	// revisions are tried in order; the last one agreed to comes first.
	revisions []string
	// host keeps a started server running behind its URL, for all visits.
	host *player.Player
}

// OpenStage checks the options, and starts the server if visitors reach it by a URL. The revision may be empty.
func OpenStage(ctx context.Context, options rig.Options, revision string) (*Stage, error) {
	r, err := rig.Open(options)
	if err != nil {
		return nil, err
	}
	s := &Stage{Rig: r, ctx: ctx, revisions: []string{protocol.Jul2026, protocol.Nov2025}}
	if revision != "" {
		s.revisions = []string{revision}
	} else if r.Target.URL == "" {
		slices.Reverse(s.revisions) // some stdio servers die of anything before initialize
	}
	if r.Target.URL != "" && r.Target.Started() {
		s.host = r.Player(ctx)
		s.host.Begin(protocol.Nov2025, &scenario.Server{})
		s.host.Do(scenario.Step{Type: scenario.Delay})
		if err := s.host.Err(); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// Close ends what the stage started.
func (s *Stage) Close() {
	if s.host != nil {
		s.host.Stop()
	}
	s.Rig.Close()
}

// Admit refuses identities whose credentials would travel in clear text, or not at all.
func (s *Stage) Admit(identities map[*Actor]Identity) error {
	for actor, who := range identities {
		switch {
		case len(who.Env) > 0 && s.Target.URL != "":
			return fmt.Errorf("the actor %s has env, which needs a stdio target; leave out --url", actor.Name)
		case len(who.Header) > 0:
			if err := oauth.CheckPrivate(s.Target.URL); err != nil {
				return err
			}
		}
	}
	return nil
}

// guest is the Step.Actor of the identity that takes over another's connection.
const guest = "guest"

func asGuest(step *scenario.Step) { step.Actor = guest }

// Visit is one identity's connection. Its Opening is the last exchange of the handshake.
type Visit struct {
	*rule.Session
	Opening *scenario.Exchange
	player  *player.Player
	guest   Identity
}

// Close ends the visit's session, and on stdio its process.
func (v *Visit) Close() { v.player.Stop() }

// Admitted says whether the handshake succeeded.
func (v *Visit) Admitted() bool { return v.Opening.Result() != nil }

func (s *Stage) connect(who Identity, revision string) *Visit {
	v, config := &Visit{}, s.Config
	if config.NoRetry = true; config.Target.URL != "" {
		config.Target.Command, config.Target.Reset = nil, ""
	}
	config.Target.Env = map[string]string{}
	maps.Copy(config.Target.Env, s.Target.Env)
	maps.Copy(config.Target.Env, who.Env)
	config.Credentials = func(actor, _ string) http.Header {
		header := http.Header{}
		maps.Copy(header, s.Credentials("", ""))
		switch actor {
		case scenario.Anonymous:
		case guest:
			maps.Copy(header, v.guest.Header)
		default:
			maps.Copy(header, who.Header)
		}
		return header
	}
	v.player = player.New(s.ctx, &config)
	v.player.Begin(revision, &scenario.Server{Revision: revision})
	v.Session = rule.NewSession(v.player)
	v.Fresh()
	return v
}

// Visit opens a connection as an ordinary client does. The caller closes it, admitted or not.
func (s *Stage) Visit(who Identity) *Visit {
	v := s.visit(who, s.revisions)
	if v.Admitted() && len(s.revisions) > 1 && protocol.Modern(v.Revision()) != protocol.Modern(s.revisions[0]) {
		slices.Reverse(s.revisions)
	}
	return v
}

func (s *Stage) visit(who Identity, revisions []string) *Visit {
	v := s.connect(who, revisions[0])
	v.Opening = v.Handshake(scenario.Object{})
	outcome := v.Observe(v.Opening, Denial{}).Outcome
	agreed := v.agreed()
	if !agreed && !protocol.Modern(revisions[0]) {
		if switched, _ := s.FallBack(v.player, v.Opening); switched { // a refusal leaves the first failure standing
			v.Close()
			return s.visit(who, revisions[:1])
		}
	}
	if agreed || len(revisions) == 1 || outcome == Unauthenticated || outcome == Forbidden || outcome == RateLimited || outcome == Unavailable {
		return v
	}
	v.Close()
	return s.visit(who, revisions[1:])
}

func (v *Visit) agreed() bool {
	return v.Admitted() && (!protocol.Modern(v.Revision()) || slices.Contains(jsonvalue.Array(v.Opening.Result(), "supportedVersions"), any(v.Revision())))
}

// Probe plays the rules' probes in each revision that the server agrees to, or else in the oldest, and returns a trace for each.
func (s *Stage) Probe(who Identity, rules []*rule.Rule) (traces []*scenario.Trace) {
	revisions := slices.DeleteFunc(slices.Sorted(slices.Values(s.revisions)), func(revision string) bool {
		v := s.visit(who, []string{revision})
		defer v.Close()
		return !v.agreed()
	})
	if len(revisions) == 0 {
		revisions = []string{slices.Min(s.revisions)}
	}
	for _, revision := range revisions {
		v := s.connect(who, revision)
		for _, r := range rules {
			if r.Probe != nil && r.Applies(revision, s.Transport.Name) {
				r.Probe(v.Session)
			}
		}
		traces = append(traces, v.Trace())
		v.Close()
	}
	return traces
}

// Perform tries an action, unless the handshake already failed.
func (v *Visit) Perform(action Action, denial Denial, options ...rule.Option) Observation {
	if !v.Admitted() {
		return v.Observe(v.Opening, denial)
	}
	if action.Kind == ToolCall && protocol.Modern(v.Revision()) && v.Trace().Endpoint != "" && v.Server().Tools == nil {
		v.Pages(protocol.Tools.Method) // the definition says which arguments travel in headers too
	}
	method, params := action.request()
	return v.Observe(v.Complete(method, params, options...), denial)
}

// List returns all capabilities of a kind. A list that failed or was cut short is not allowed.
func (v *Visit) List(kind string) ([]scenario.Object, Observation) {
	listing := listings[kind]
	if !v.Admitted() || !v.Server().Declares(listing.Capability) {
		return nil, v.Observe(v.Opening, Denial{})
	}
	pages := v.Pages(listing.Method)
	last := pages[len(pages)-1]
	seen := v.Observe(last, Denial{})
	if _, more := last.Result()["nextCursor"].(string); more {
		seen.Outcome, seen.Detail = ProtocolError, "the list does not end"
	}
	unreadable := func(page *scenario.Exchange) bool {
		items := page.Result()[listing.Member]
		_, isArray := items.([]any)
		return !isArray && (items != nil || !jsonvalue.Has(page.Result(), listing.Member)) // some write an empty list as null
	}
	if seen.Outcome == Allowed && slices.ContainsFunc(pages, unreadable) {
		seen.Outcome, seen.Detail = ProtocolError, "the result has no array named "+listing.Member
	}
	seen.Public = slices.ContainsFunc(pages, markedPublic)
	return listing.Items(pages...), seen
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

func capabilityOf(kind string, item scenario.Object) Capability {
	return Capability{kind, jsonvalue.String(item, "name"), cmp.Or(jsonvalue.String(item, "uri"), jsonvalue.String(item, "uriTemplate")),
		jsonvalue.String(item, "description"), item["inputSchema"], item}
}

// Inventory lists everything that the visitor can see, and says how each list ended, by kind.
func (v *Visit) Inventory() (capabilities []Capability, lists map[string]Observation) {
	capabilities, lists = []Capability{}, map[string]Observation{}
	for _, kind := range Kinds {
		var items []scenario.Object
		items, lists[kind] = v.List(kind)
		for _, item := range items {
			capabilities = append(capabilities, capabilityOf(kind, item))
		}
	}
	return capabilities, lists
}

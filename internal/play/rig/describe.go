package rig

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/wire/httpwire"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// DetectionOrder starts with the newest handshake, which most servers speak or answer with a counter-offer.
var DetectionOrder = []string{protocol.Nov2025, protocol.Jul2026, protocol.Jun2025, protocol.Mar2025, protocol.Nov2024}

// RejectedError means that the server would not talk in one revision. Another may work.
type RejectedError struct {
	*target.UnavailableError
	// Offered is the revision that the server named instead, if it did.
	Offered string
	// Lifeless is true if the server died, said nothing or could not be reached.
	Lifeless bool
	// Status is the HTTP status, if there was one.
	Status int
}

func (e *RejectedError) Unwrap() error { return e.UnavailableError }

// saysMoreThan prefers the server's own words to a mere HTTP status.
func (e *RejectedError) saysMoreThan(other *RejectedError) bool {
	return other.Status != 0 && e.Status == 0 && !e.Lifeless
}

// Describe opens a connection in a revision and lists all that the server declares. It calls
// nothing. The connection stays open, and the player's trace shows what happened. A list that fails
// is no error, since the rules judge it; Tools is then nil, which a report tells from empty.
func (r *Rig) Describe(p *player.Player, revision string) (*scenario.Server, error) {
	if err := CheckTransport(r.Target.Transport, revision); err != nil {
		return nil, err
	}
	p.Disconnect()
	p.Begin(revision, &scenario.Server{Revision: revision})
	session := rule.NewSession(p)
	opening := session.Handshake(protocol.DefaultCapabilities(revision))
	if p.Err() != nil {
		return nil, p.Err()
	}
	switched, err := r.FallBack(p, opening)
	switch {
	case err != nil:
		return nil, err
	case switched && protocol.Modern(revision):
		return nil, &target.UnavailableError{Reason: fmt.Sprintf(
			"%s speaks HTTP+SSE, which revision %s does not have; leave out --spec, or pass a Streamable HTTP URL", r.Target.URL, revision)}
	case switched:
		return r.Describe(p, revision)
	}
	server := *p.Trace().Server
	if modernWithoutDiscover(session, opening) {
		server.Capabilities = apparentCapabilities(session)
	} else if err := r.agreement(p, revision, opening); err != nil {
		return nil, err
	}
	cut := false
	items := func(listing protocol.Listing) []scenario.Object {
		if !server.Declares(listing.Capability) {
			return []scenario.Object{}
		}
		pages := session.Pages(listing.Method)
		cut = cut || len(pages) >= limit.Pages.Get()
		return listing.Items(pages...)
	}
	server.SetTools(r.sameAsBefore(items(protocol.Tools)))
	server.Resources, server.Templates, server.Prompts = items(protocol.Resources), items(protocol.Templates), items(protocol.Prompts)
	if len(server.Tools) == 0 && ListError(p.Trace(), &server, protocol.Tools) != nil {
		server.Tools = nil
	}
	if cut {
		p.Trace().Limit = "a list is " + limit.Pages.Reached()
	}
	return &server, p.Err()
}

// sameAsBefore puts the last listing's tools in place of equal ones, so that five revisions do not hold five copies.
func (r *Rig) sameAsBefore(tools []scenario.Object) []scenario.Object {
	r.listing.Lock()
	defer r.listing.Unlock()
	for i := range min(len(tools), len(r.lastTools)) {
		if reflect.DeepEqual(tools[i], r.lastTools[i]) {
			tools[i] = r.lastTools[i]
		}
	}
	r.lastTools = tools
	return tools
}

func (r *Rig) agreement(p *player.Player, revision string, x *scenario.Exchange) error {
	trace := p.Trace()
	rejected := &RejectedError{UnavailableError: &target.UnavailableError{}, Status: x.Status()}
	reject := func(format string, args ...any) error {
		rejected.Reason = fmt.Sprintf(format, args...)
		return rejected
	}
	switch status, supported := x.Status(), jsonvalue.Array(x.Result(), "supportedVersions"); {
	case trace.Limit != "":
		return &target.UnavailableError{Reason: "cannot read the server's first answer: " + trace.Limit}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return r.challenged(status)
	case status/100 == 3:
		return &target.UnavailableError{Reason: fmt.Sprintf(
			"%s redirects to %q, and redirects are not followed; pass that address as --url", r.Target.URL, x.HTTP.Header.Get("Location"))}
	case x.Result() != nil && protocol.Modern(revision):
		implied := supported == nil && x.Result()["capabilities"] != nil
		if !implied && !slices.Contains(supported, any(revision)) {
			return reject("the server does not list revision %s as supported", revision)
		}
		return nil
	case x.Result() != nil:
		if offered := jsonvalue.String(x.Result(), "protocolVersion"); offered != revision && offered != "" {
			rejected.Offered = offered
			return reject("the server rejects revision %s, and offers %.40q", revision, offered)
		}
		return nil
	case x.Reply != nil:
		return reject("the server rejects revision %s: %.300s", revision, rule.Evidence(x))
	case status == http.StatusInternalServerError:
		rejected.Stderr = p.Stderr()
		return reject("%s failed on %s with HTTP 500; see the server's log", r.Target.URL, x.Method)
	case status != 0 && (status/100 != 2 || trace.Transport != transport.SSE):
		return reject("%s is not an MCP endpoint: it answered HTTP %d (%s); check the path, which is often /mcp",
			r.Target.URL, status, x.HTTP.MediaType())
	}
	rejected.Lifeless, rejected.Stderr = true, p.Stderr()
	switch {
	case x.HTTP != nil && httpwire.Untrusted(x.HTTP.Cause):
		return reject("cannot trust %s (%s); pass its authority's certificate with --ca-cert", r.Target.URL, x.HTTP.Err)
	case x.HTTP != nil && httpwire.NotTLS(x.HTTP.Cause):
		return reject("%s does not speak TLS; try the same URL with http://", r.Target.URL)
	case x.HTTP != nil && x.HTTP.Err != "":
		return reject("cannot reach %s (%s); check that the server is running there", r.Target.URL, x.HTTP.Err)
	case trace.Exit != nil:
		rejected.Stderr = trace.Exit.Stderr
		return reject("the server ended (%s) before it answered %s", trace.Exit.Status, x.Method)
	}
	return reject("the server did not answer %s; check that it speaks MCP over %s, or raise --startup-timeout", x.Method, trace.Transport)
}

// Revisions describes the server in each revision that it agrees to, or only in the one given,
// and calls visit while that connection is open, until it returns false. It fails if there is none.
func (r *Rig) Revisions(p *player.Player, only string, visit func(*scenario.Server) bool) error {
	return r.Explain(p, r.eachRevision(p, only, visit))
}

func (r *Rig) eachRevision(p *player.Player, only string, visit func(*scenario.Server) bool) error {
	queue := slices.Clone(DetectionOrder)
	if only != "" {
		queue = []string{only}
	}
	var agreed []string
	var first *RejectedError
	for len(queue) > 0 {
		revision := queue[0]
		queue = queue[1:]
		if only == "" && protocol.Modern(revision) && r.Transport.Name == transport.SSE {
			continue // that revision has no such transport
		}
		if r.BeforeModern != nil && protocol.Modern(revision) {
			r.BeforeModern()
		}
		server, err := r.Describe(p, revision)
		var rejected *RejectedError
		failed := errors.As(err, &rejected) && rejected.Status == http.StatusInternalServerError
		triedBefore := first != nil || agreed != nil
		tiredOfHandshakes := rejected != nil && rejected.Offered == "" && p.Shared()
		if tiredOfHandshakes || failed && triedBefore && !p.Attached() {
			p.Stop() // an earlier attempt may have broken it
			server, err = r.Describe(p, revision)
		}
		switch {
		case errors.As(err, &rejected):
			if first == nil || first.Offered == revision || rejected.saysMoreThan(first) {
				first = rejected
			}
			if agreed == nil && rejected.Lifeless {
				return rejected
			}
			if at := slices.Index(queue, rejected.Offered); at > 0 {
				queue = slices.Insert(slices.Delete(queue, at, at+1), 0, rejected.Offered)
			}
		case err != nil:
			return err
		default:
			agreed = append(agreed, revision)
			server.Revisions = slices.Clone(agreed)
			if r.BeforeModern != nil {
				slices.SortStableFunc(queue, modernLast)
			}
			wantsMore := visit(server)
			if !wantsMore {
				return nil
			}
		}
	}
	if agreed == nil {
		return first
	}
	return nil
}

func modernLast(a, b string) int {
	rank := map[bool]int{true: 1}
	return rank[protocol.Modern(a)] - rank[protocol.Modern(b)]
}

// First describes the server in the first revision that it agrees to, and leaves that connection open.
func (r *Rig) First(p *player.Player, only string) (server *scenario.Server, err error) {
	err = r.Revisions(p, only, func(described *scenario.Server) bool {
		server = described
		return false
	})
	return server, err
}

package contract

import (
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	defaultRounds = 20
	maxRounds     = 1000
)

// Read loads a contract in JSON or YAML. Its error lists every problem, each with its place.
func Read(path string) (*Contract, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Read for text that is already read.
func Parse(path string, data []byte) (*Contract, error) {
	root, err := textfile.ParseTree(path, data)
	if err != nil {
		return nil, err
	}
	if root.Absent() {
		return nil, fmt.Errorf("%s is empty; `shakedown auth init` writes a contract to start from", path)
	}
	l := &loader{Contract: &Contract{Path: path}, places: map[string]string{}}
	if l.object(root, "a contract", "$schema", "schema_version", "target", "revision", "denial", "actors",
		access.Access, access.Visibility, access.Protocol, access.Concurrent) {
		l.load(root)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.Contract, nil
}

type loader struct {
	reader
	*Contract
	denial access.Denial
	// places holds where each id was first used.
	places map[string]string
}

func (l *loader) load(root *node) {
	if version := l.text(root, "schema_version"); version != "" &&
		withoutPoint(version) != strconv.Itoa(SchemaVersion) {
		l.failf(root.Get("schema_version").Place, "schema_version is %s, and this Shakedown reads version %d", version,
			SchemaVersion)
	}
	l.target(l.required(root, "target"))
	if root.Get("revision") != nil {
		l.Revision = l.choice(root, "revision", protocol.Revisions...)
	}
	l.denial = l.readDenial(root.Get("denial"))
	if actors := l.required(root, "actors"); actors != nil {
		l.is(actors, "actors", textfile.Map)
		if len(actors.Members) == 0 {
			l.failf(actors.Place, "there is no actor; add at least one")
		}
		for _, m := range actors.Members {
			l.actor(m)
		}
	}
	l.cases(root, access.Access, l.access, "actor", "action", "session", "denial", "given", "take", "fresh")
	l.cases(root, access.Visibility, l.visibility, "actor", "kind", "capability")
	l.cases(root, access.Protocol, l.mutation, "mutation")
	l.cases(root, access.Concurrent, l.concurrent, "cases", "rounds")
	if len(l.Cases) == 0 {
		l.failf(root.Place, "there is no case; add one under access, visibility or protocol")
	}
}

func (l *loader) target(n *node) {
	address := n
	if n != nil && n.Kind == textfile.Map {
		l.object(n, "target", "url", "transport", "command", "cwd")
		for _, word := range l.list(n, "command") {
			l.Target.Command = append(l.Target.Command, l.scalar(word, "a word of the command"))
		}
		l.Target.Transport, l.Target.Dir = l.scalar(n.Get("transport"), "transport"), l.scalar(n.Get("cwd"), "cwd")
		if !filepath.IsAbs(l.Target.Dir) {
			l.Target.Dir = filepath.Join(filepath.Dir(l.Path), l.Target.Dir)
		}
		address = n.Get("url")
		if address == nil && !l.Target.Started() {
			l.failf(n.Place, "the target needs a url, a command, or both")
		}
	}
	l.Target.URL = l.scalar(address, "the target's URL")
	if l.Target.URL == "" {
		return
	}
	if parsed, err := url.Parse(l.Target.URL); err != nil || oauth.Origin(l.Target.URL) == "" {
		l.failf(address.Place,
			"the target is not a URL; write it like http://127.0.0.1:3000/mcp, or as {command: [node, server.js]}")
	} else if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		l.failf(address.Place,
			"the target has user info, a query or a fragment; remove it, and give credentials to the actors")
	}
}

func (l *loader) onStdio() bool { return l.Target.Started() && l.Target.URL == "" }

func (l *loader) needsHTTP(n *node, what string) {
	if n != nil && l.onStdio() {
		l.failf(n.Place, "%s needs a target with a URL; on stdio, actors differ by their env", what)
	}
}

func (l *loader) actor(m textfile.Member) {
	a, n := NewActor(m.Key, "", ""), m.Value
	l.Actors = append(l.Actors, a)
	if a.Name == "" {
		l.failf(m.Place, "an actor's name is blank")
	}
	if !l.object(n, "the actor "+m.Key, append(credentialKeys, "kind")...) {
		return
	}
	a.Kind, a.Actor = l.choice(n, "kind", ActorKinds...), l.credentials(m)
	l.needsHTTP(n.Get("oauth"), "oauth")
	l.needsHTTP(n.Get("token_env"), "token_env")
	l.needsHTTP(n.Get("headers_env"), "headers_env")
	switch hasCredentials := n.Get("token_env") != nil || !a.Anonymous(); {
	case a.Env != nil && l.Target.URL != "":
		l.failf(n.Get("env").Place, "env needs a stdio target; over HTTP use token_env or headers_env")
	case a.Kind == scenario.Anonymous && hasCredentials:
		l.failf(n.Place, "an anonymous actor has no credentials; remove them, or change its kind")
	case a.Kind != scenario.Anonymous && a.Kind != "" && !hasCredentials:
		l.failf(n.Place, noCredentials, a.Name)
	}
}

func (l *loader) actorNamed(parent *node, key string) *Actor {
	name := l.text(parent, key)
	var known []string
	for _, a := range l.Actors {
		known = append(known, a.Name)
		if a.Name == name {
			return a
		}
	}
	if name != "" {
		l.failf(parent.Get(key).Place, "%v", textfile.Unknown("actor", name, known))
	}
	return nil
}

func (l *loader) readDenial(n *node) (d access.Denial) {
	if !l.object(n, "denial", "http_statuses", "error_codes", "tool_error", "containing") {
		return l.denial
	}
	for _, item := range l.list(n, "http_statuses") {
		status := l.integer(item, "a denial's status", 400, 499)
		d.Statuses = append(d.Statuses, status)
		if status == 429 {
			l.failf(item.Place, "429 is a rate limit, which says nothing of who is allowed")
		}
	}
	for _, item := range l.list(n, "error_codes") {
		d.Codes = append(d.Codes, l.integer(item, "an error code", math.MinInt32, math.MaxInt32))
	}
	d.ToolError, d.Containing = l.flag(n, "tool_error"), l.scalar(n.Get("containing"), "containing")
	hasForm := d.Statuses != nil || d.Codes != nil || d.ToolError
	if d.Containing != "" && !hasForm {
		l.failf(n.Place, "containing only narrows a form of denial; add tool_error, error_codes or http_statuses")
	}
	return d
}

func (l *loader) cases(root *node, family string, fill func(*Case, *node), keys ...string) {
	for _, n := range l.list(root, family) {
		if !l.object(n, "a case", append([]string{"id", "title", "expected", "suspect"}, keys...)...) {
			continue
		}
		c := &Case{ID: l.text(n, "id"), Title: l.text(n, "title"), Family: family, Line: lineOf(n.Place)}
		if c.ID != "" {
			place := n.Get("id").Place
			if first, used := l.places[c.ID]; used {
				l.failf(place, "the id %q is also at %s; give each case its own", c.ID, first)
			}
			c.Line, l.places[c.ID] = lineOf(place), place
		}
		c.Suspect = l.scalar(n.Get("suspect"), "suspect")
		fill(c, n)
		l.Cases = append(l.Cases, c)
	}
}

func (l *loader) access(c *Case, n *node) {
	c.Actor, c.Expected, c.Policy = l.actorNamed(n, "actor"), l.choice(n, "expected", "allowed", "denied"), isolated
	if action := l.required(n, "action"); l.object(action, "action", actionKeys...) {
		c.Action = l.action(action)
	}
	l.given(c, n)
	c.Denial = l.readDenial(n.Get("denial"))
	deniesInBand := c.Denial.Codes != nil || c.Denial.ToolError
	if l.onStdio() && c.Expected == "denied" && !deniesInBand {
		l.failf(n.Place, "stdio has no 401 or 403; say what a denial looks like, such as denial: {tool_error: "+
			"true} or {error_codes: [-32001]}")
	}
	session := n.Get("session")
	if !l.object(session, "session", "policy", "establishing_actor") {
		return
	}
	c.Policy = l.choice(session, "policy", isolated, reused, cookies)
	switch {
	case c.Policy == reused || c.Policy == cookies:
		c.Family, c.Establishing = access.Session, l.actorNamed(session, "establishing_actor")
		l.needsHTTP(session, "a shared session")
		if c.Given != nil {
			l.failf(session.Place, "a case with given steps has a connection of its own; remove one of the two")
		}
	case c.Policy == isolated && session.Get("establishing_actor") != nil:
		l.failf(session.Place, "an isolated session has no establishing_actor; remove it, or use the policy reused")
	}
}

var actionKeys = []string{"kind", "target", "arguments", "known_safe", "safety_justification"}

func (l *loader) action(n *node, moreKinds ...string) Action {
	a := Action{Kind: l.choice(n, "kind", append([]string{ToolCall, ResourceRead, PromptGet}, moreKinds...)...)}
	if a.Kind != ResourceList {
		a.Target = l.text(n, "target")
	}
	if arguments := n.Get("arguments"); l.is(arguments, "arguments", textfile.Map) {
		l.refuseSecretsWithin(arguments)
		a.Arguments = jsonvalue.Object(arguments.Value())
		if a.Kind == ResourceRead && len(a.Arguments) > 0 {
			l.failf(arguments.Place, "a resource-read has no arguments; put them in its URI")
		}
	}
	switch {
	case a.Kind == ToolCall:
		a.Justification = l.text(n, "safety_justification")
		if !l.flag(n, "known_safe") {
			l.failf(n.Place, "a tool-call needs known_safe: true; call only tools that do no harm, even if the "+
				"server lets the wrong actor through")
		}
	case a.Kind != "" && (n.Get("known_safe") != nil || n.Get("safety_justification") != nil):
		l.failf(n.Place, "only a tool-call has known_safe and safety_justification; remove them")
	}
	return a
}

func (l *loader) visibility(c *Case, n *node) {
	c.Actor, c.Expected = l.actorNamed(n, "actor"), l.choice(n, "expected", "visible", "hidden")
	c.Kind, c.Capability = l.choice(n, "kind", Kinds...), l.text(n, "capability")
}

func (l *loader) mutation(c *Case, n *node) {
	c.Mutation, c.Expected = l.choice(n, "mutation", Mutations...), l.choice(n, "expected", "rejected")
	l.needsHTTP(n, "a protocol case")
}

func (l *loader) concurrent(c *Case, n *node) {
	c.Expected, c.Rounds = l.choice(n, "expected", "separate"), defaultRounds
	if rounds := n.Get("rounds"); rounds != nil {
		c.Rounds = l.integer(rounds, "rounds", 1, maxRounds)
	}
	ids := l.list(n, "cases")
	if len(ids) < 2 {
		l.failf(n.Place, "cases must list the ids of at least two allowed access cases")
	}
	for _, item := range ids {
		id := l.scalar(item, "a case's id")
		at := slices.IndexFunc(l.Cases, func(other *Case) bool {
			return other.ID == id && other.Family == access.Access && other.Expected == "allowed" && other.Given == nil
		})
		if at >= 0 {
			c.Together = append(c.Together, l.Cases[at])
		} else if id != "" {
			l.failf(item.Place, "%q is not the id of an allowed access case without given steps", id)
		}
	}
}

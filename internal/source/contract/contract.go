// Package contract reads, plays and drafts authorization contracts: who may call, read and see what.
package contract

import (
	"fmt"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// SchemaVersion is the version of the contract format.
const SchemaVersion = 2

// The kinds of action.
const (
	ToolCall     = "tool-call"
	ResourceRead = "resource-read"
	PromptGet    = "prompt-get"
	// ResourceList is only for a given step, which finds a URI in it.
	ResourceList = "resource-list"
)

// The session policies: a connection of the actor's own, another actor's session id, or another actor's cookies.
const (
	isolated = "isolated"
	reused   = "reused"
	cookies  = "cookies"
)

// ActorKinds are labels, but for the first, which has no credentials.
var ActorKinds = []string{scenario.Anonymous, "authenticated", "invalid", "expired"}

// Kinds are the kinds of capability.
var Kinds = []string{"tool", "resource", "resource-template", "prompt"}

// Contract is a checked contract.
type Contract struct {
	Path   string
	Target target.Spec
	// Revision is empty if it is to be detected.
	Revision string
	Actors   []*Actor
	Cases    []*Case
}

// Actor is an identity, with one of the ActorKinds.
type Actor struct {
	target.Actor
	Kind string
}

// NewActor returns an actor whose bearer token, if it has one, is in a variable.
func NewActor(name, kind, tokenEnv string) *Actor {
	return &Actor{target.Actor{Name: name, TokenEnv: tokenEnv}, kind}
}

func (a *Actor) name() string {
	if a == nil {
		return ""
	}
	return a.Name
}

// Action is something that an actor tries.
type Action struct {
	Kind, Target  string
	Arguments     scenario.Object
	Justification string
}

func (a Action) request() (method string, params scenario.Object) {
	if a.Kind == ResourceList {
		return "resources/list", nil
	}
	if a.Kind == ResourceRead {
		return "resources/read", scenario.Object{"uri": a.Target}
	}
	params = scenario.Object{"name": a.Target, "arguments": scenario.Object{}}
	if a.Arguments != nil {
		params["arguments"] = a.Arguments
	}
	if a.Kind == PromptGet {
		return "prompts/get", params
	}
	return "tools/call", params
}

func (a Action) same(b Action) bool {
	sameArguments := len(a.Arguments)+len(b.Arguments) == 0 || jsonvalue.Equal(a.Arguments, b.Arguments)
	return a.Kind == b.Kind && a.Target == b.Target && sameArguments
}

// Case is one expectation. Its Family says which fields apply.
type Case struct {
	ID, Title, Family, Expected string
	Line                        int
	Actor                       *Actor

	Action       Action
	Denial       access.Denial
	Policy       string
	Establishing *Actor
	// Given steps come first, Take names values in their answers, and Fresh is a word that is new each time.
	Given []Given
	Take  []scenario.Reference
	Fresh string
	// Suspect says why a draft expects what the server did not do.
	Suspect string

	Kind, Capability string
	Mutation         string
	// Together are the allowed cases to play at once, Rounds times.
	Together []*Case
	Rounds   int
}

// opposes says whether another case expects the opposite of the same action or capability.
func (c *Case) opposes(other *Case) bool {
	if c.Family == access.Visibility {
		return other.Kind == c.Kind && other.Capability == c.Capability && other.Expected != c.Expected
	}
	return c.Action.Kind != "" && c.Action.same(other.Action) && other.Expected != c.Expected
}

// Warnings names each denial that a misspelt name or a server that refuses everyone would also pass.
func (c *Contract) Warnings() (warnings []string) {
	for _, each := range c.Cases {
		if each.Suspect != "" {
			const warning = "%s:%d: %s is marked as suspect: %s Mend the server or the case, and remove the mark"
			warnings = append(warnings, fmt.Sprintf(warning, c.Path, each.Line, each.ID, each.Suspect))
		}
		control := map[string]string{"denied": "is allowed the same action", "hidden": "can see it"}[each.Expected]
		if control != "" && each.Establishing == nil && !slices.ContainsFunc(c.Cases, each.opposes) {
			const warning = "%s:%d: %s has no control; add a case in which someone %s"
			warnings = append(warnings, fmt.Sprintf(warning, c.Path, each.Line, each.ID, control))
		}
	}
	return warnings
}

// Tools returns the tools that the cases call, and the justification of each call.
func Tools(cases []*Case) (names, justifications []string) {
	for _, each := range cases {
		more, why := Tools(each.Together)
		names, justifications = append(names, more...), append(justifications, why...)
		for _, step := range append(slices.Clip(each.Given), Given{Action: each.Action}) {
			if step.Action.Kind == ToolCall {
				names, justifications = append(names, step.Action.Target), append(justifications,
					step.Action.Justification)
			}
		}
	}
	return names, justifications
}

// Select returns the cases with these ids, in the contract's order; without ids, all.
func (c *Contract) Select(ids []string) ([]*Case, error) {
	var known []string
	var selected []*Case
	for _, each := range c.Cases {
		known = append(known, each.ID)
		if len(ids) == 0 || slices.Contains(ids, each.ID) {
			selected = append(selected, each)
		}
	}
	for _, id := range ids {
		if !slices.Contains(known, id) {
			return nil, textfile.Unknown("case", id, known)
		}
	}
	return selected, nil
}

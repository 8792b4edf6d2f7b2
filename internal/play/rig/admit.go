package rig

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// AdmitActors fails if two actors have the same credentials, or the server refuses one's. Whatever else goes
// wrong is left for Describe to explain.
func (r *Rig) AdmitActors(p *player.Player, revision string) error {
	for i, actor := range r.Target.Actors {
		for _, other := range r.Target.Actors[:i] {
			a, b := r.Actors[actor.Name], r.Actors[other.Name]
			same := maps.EqualFunc(a.Header, b.Header, slices.Equal) && maps.Equal(a.Env, b.Env)
			if same && a.Login == nil && b.Login == nil {
				return fmt.Errorf("the actors %s and %s have the same credentials; give each their own", other.Name,
					actor.Name)
			}
		}
	}
	for _, actor := range r.Target.Actors {
		status := knock(p, actor.Name, cmp.Or(revision, DetectionOrder[0]))
		if p.Err() != nil {
			return p.Err()
		}
		if status != 0 {
			return fmt.Errorf("the server refuses the actor %s with HTTP %d; check that %s is "+
				"current, and meant for it",
				actor.Name, status, cmp.Or(actor.TokenEnv, "their credential"))
		}
	}
	return nil
}

// knock returns the status with which an actor is refused, or 0. Some servers ask for a token only on calls.
func knock(p *player.Player, actor, revision string) int {
	p.Begin(revision, &scenario.Server{Revision: revision})
	s, as := rule.NewSession(p), func(step *scenario.Step) { step.Actor = actor }
	s.Fresh()
	opening := s.Handshake(scenario.Object{}, as)
	switch status := opening.Status(); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return status
	case opening.Result() == nil || opening.HTTP == nil:
		return 0
	}
	call := s.Request("tools/call", scenario.Object{"name": protocol.Absent + "tool", "arguments": scenario.Object{}},
		as)
	if call.Status() == http.StatusUnauthorized {
		return call.Status()
	}
	return 0
}

package campaign

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const lockedOut = "the server refused the handshake, so only its authorization was checked"

func needsHandshake(r *rule.Rule) bool { return !r.Is(rule.BeforeLogin) }

// playLockedOut checks what can be seen of a server that wants other credentials. It returns the
// error to end with: the refusal, unless nothing else was asked for.
func (c *campaign) playLockedOut(refusal error) error {
	outside := slices.DeleteFunc(c.selectedRules(), needsHandshake)
	challengedAtOnce := errors.As(refusal, new(*rig.ChallengedError)) && len(c.plans) == 0
	if !challengedAtOnce || !c.Probes || len(outside) == 0 {
		return refusal
	}
	c.lockedOut = true
	for _, w := range c.workers {
		w.judge = judge.New(outside, c.Severities)
	}
	// A refusal says nothing of the revision.
	c.playFixed(&scenario.Server{Revision: cmp.Or(c.Revision, rig.DetectionOrder[0])})
	if len(outside) == len(c.selectedRules()) {
		return nil
	}
	c.budget.cutShort = lockedOut
	return refusal
}

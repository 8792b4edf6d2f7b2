package command

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const noVerdict = "so nothing shows that the finding is gone"

// notRecurred says that a finding is gone only if the replay could have shown it.
func (a *app) notRecurred(r *replaying) error {
	left := unplayed(r.file.Scenario.Steps, r.trace.Steps)
	if err := r.whyNoVerdict(a.rules, left); err != nil {
		return err
	}
	switch {
	case r.trace.Exit != nil:
		a.notef("the finding did not recur, but the server ended (%s)", r.trace.Exit.Status)
	case len(left) > 0:
		a.notef("the finding did not recur; %s could not be played, as an earlier answer no longer has the value for it",
			render.Count(len(left), "step"))
	default:
		a.notef("the finding did not recur")
	}
	return nil
}

// unplayed returns the steps that are missing from those played. A reconnection is left out where none is needed.
func unplayed(steps, played []scenario.Step) (left []scenario.Step) {
	for _, step := range steps {
		at := slices.IndexFunc(played, func(other scenario.Step) bool { return reflect.DeepEqual(step, other) })
		if at >= 0 {
			played = played[at+1:]
		} else if step.Operation != scenario.Reconnect {
			left = append(left, step)
		}
	}
	return left
}

// whyNoVerdict excuses only the steps that refer to an earlier answer, since a fix often changes that.
func (r *replaying) whyNoVerdict(rules []*rule.Rule, left []scenario.Step) error {
	for _, each := range rules {
		own := r.file.Finding != nil && each.ID == r.file.Finding.RuleID
		if own && each.Transports != nil && !slices.Contains(each.Transports, r.trace.Transport) {
			return fmt.Errorf("%s does not apply to %s, %s; name a target like the one that showed it",
				each.ID, r.trace.Transport, noVerdict)
		}
	}
	if len(left) == 0 {
		return nil
	}
	lost := fmt.Sprintf("%s could not be played, %s", render.Count(len(left), "step"), noVerdict)
	unavailable := func(why string) error {
		return &target.UnavailableError{Reason: lost + ": " + why, Stderr: r.player.Stderr()}
	}
	unfit := slices.IndexFunc(left, func(step scenario.Step) bool { return len(step.Refs) == 0 })
	switch {
	case r.trace.Exit != nil:
		return unavailable("the server ended (" + r.trace.Exit.Status + ")")
	case r.trace.Limit != "":
		return fmt.Errorf("%s: %s", lost, r.trace.Limit)
	case slices.ContainsFunc(r.trace.Exchanges, cutOff):
		return unavailable("the server stopped answering")
	case unfit >= 0:
		return fmt.Errorf("%s: this target cannot take a step of the type %q; give it the transport, credentials "+
			"and flags of the run that found it", lost, left[unfit].Type)
	}
	return nil
}

func cutOff(x *scenario.Exchange) bool {
	return slices.Contains([]scenario.Outcome{scenario.Stalled, scenario.Dropped, scenario.Abandoned}, x.Outcome)
}

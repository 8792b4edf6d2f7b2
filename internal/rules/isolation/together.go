package isolation

import (
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// Rounds is how often calls are sent together. A reproducer keeps them all, since chance decides each.
	Rounds = 8
	// leastAlone is two answers before the rounds and one after, or a clock or a counter could mark an actor.
	leastAlone = 3
)

// raced says whether a call was sent together with another actor's, in every round.
func raced(p *rule.Pass, x *scenario.Exchange) bool {
	all := labelled(p, x.Step.Label).like(x)
	return len(all.by(x.Step.Actor)) >= Rounds && len(all.notBy(x.Step.Actor)) >= Rounds
}

// reportCrossing gives one finding for all tools, since they share the variable that holds the user.
func reportCrossing(p *rule.Pass, x *scenario.Exchange) *rule.Finding {
	const message = "When both call %s at once, one gets what is the other's. One after the other, each gets their own."
	return p.Reportf(x, callsCross, message, place(x)).ByCause().
		Titled("Calls in flight together mix up their users")
}

func checkCrossing(p *rule.Pass) {
	for _, x := range labelled(p, Together).where(marks.Worked) {
		alone := labelled(p, Alone).like(x)
		own, others := alone.by(x.Step.Actor), alone.notBy(x.Step.Actor)
		if min(len(own), len(others)) < leastAlone || !others.allWorked() || !raced(p, x) {
			continue
		}
		private := access.Marks(others.words(), append(own.words(), access.WordsOf(asked(x))))
		if len(private) == 0 {
			continue
		}
		p.Saw()
		if access.WordsOf(x.Result()).HoldAll(private) {
			reportCrossing(p, x).Showing(quoted(x))
		}
	}
}

// credentials counts the values of the secret-looking headers in the upstream requests of some calls.
func credentials(calls exchanges) map[string]int {
	counts := map[string]int{}
	for _, x := range calls {
		for _, request := range x.Upstream {
			for name, values := range request.Header {
				if signs.MaybeSecret(name) {
					counts[values[0]]++
				}
			}
		}
	}
	return counts
}

// usual returns a credential that each of an actor's calls sent upstream equally often, and no other's did.
func usual(own, others exchanges) (credential string, perCall int) {
	all, theirs := credentials(own), credentials(others)
	for _, value := range slices.Sorted(maps.Keys(all)) {
		count := credentials(own[:1])[value]
		uneven := slices.ContainsFunc(own, func(x *scenario.Exchange) bool {
			return credentials(exchanges{x})[value] != count
		})
		if !uneven && theirs[value] == 0 {
			return value, count
		}
	}
	return "", 0
}

// checkUpstream counts requests, since the stand-in cannot tell which of two calls in flight made one.
func checkUpstream(p *rule.Pass) {
	const cause, title = "upstream credential", "One user's call reaches the upstream with another's credential"
	for _, x := range labelled(p, Alone) {
		alone := labelled(p, Alone).like(x)
		own, others := alone.by(x.Step.Actor), alone.notBy(x.Step.Actor)
		if len(x.Upstream) == 0 || len(others) == 0 {
			continue
		}
		actor, other := x.Step.Actor, others[0].Step.Actor
		if token := bearer(others[0]); token != "" && token != bearer(x) && credentials(exchanges{x})[token] > 0 {
			p.Reportf(x, cause, "A call of %s by %s goes upstream with the token of %s.", place(x), actor, other).
				ByCause().Titled(title).Showing("")
		}
		together := labelled(p, Together).like(x)
		if min(len(own), len(others)) < leastAlone || len(together) == 0 || !raced(p, together[0]) {
			continue
		}
		mine, myShare := usual(own, others)
		theirs, theirShare := usual(others, own)
		if myShare == 0 || theirShare == 0 {
			continue
		}
		// Each round is counted alone, since mistakes in both directions would cancel out.
		for round := range slices.Chunk(together, 2) {
			sent, whole := credentials(round), len(round.by(actor)) == 1 && len(round.by(other)) == 1
			swapped := whole && sent[mine] < myShare && sent[theirs] > theirShare
			const message = "When both call %s at once, one's call goes upstream with the other's credential."
			p.Expect(!swapped, x, cause, message, place(x)).ByCause().Titled(title).Showing("")
		}
	}
}

func bearer(x *scenario.Exchange) string {
	if x.HTTP == nil {
		return ""
	}
	return x.HTTP.RequestHeader.Get("Authorization")
}

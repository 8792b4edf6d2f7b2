package isolation

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const aWriter = ", and a tool that changes what it has stored; allow those with --allow-tool"

var crossUserWrite = ofActors(rule.Rule{
	ID: "isolation.cross-user-write", Severity: rule.High, Cite: "server/tools#security-considerations",
	Title:  "One user can change another's data",
	Checks: "What one actor made in this run reads the same after another has tried to change or delete it.",
	Why:    "Any customer can destroy any other's data.",
	Fix:    "Check in each tool that writes that the thing belongs to the caller.",
	Needs:  twoUsers + aWriter,
}, func(p *rule.Pass) {
	for _, act := range labelled(p, Act) {
		for _, c := range comparisons(p, act) {
			if c.after.Step.Actor != act.Step.Actor && c.madeInRun() {
				const message = "After %s calls %s on what %s made, %[3]s's %[4]s answers otherwise."
				p.Expect(!c.changed(), act, "changed", message, act.Step.Actor, act.Tool, c.after.Step.Actor,
					place(c.after)).
					Titled(act.Tool + " lets one user change another's data").Showing(c.String())
			}
		}
	}
})

var readOnlyActorWrites = ofActors(rule.Rule{
	ID: "isolation.read-only-actor-writes", Severity: rule.High, Cite: "server/tools#security-considerations",
	Title:  "An actor who may only read can write",
	Checks: "Nothing that a read-only actor calls stores, changes or deletes anything, as the next read shows.",
	Why:    "A token that was handed out for reading can change data.",
	Fix:    "Check the caller's scope or role in each tool that writes; hiding the tool from the list is not enough.",
	Needs:  "an actor who may only read (--read-only-actor)" + aWriter,
}, func(p *rule.Pass) {
	for _, act := range labelled(p, ReadOnlyAct) {
		report := func(wrote bool, read *scenario.Exchange, evidence string) {
			const message = "%s may only read, and %s shows that their call of %s took effect."
			p.Expect(!wrote, act, "wrote", message, act.Step.Actor, place(read), act.Tool).
				Titled(act.Tool + " writes for an actor who may only read").Showing(evidence)
		}
		for _, c := range comparisons(p, act) {
			if c.madeInRun() {
				report(c.changed(), c.after, c.String())
			}
		}
		sent := slices.DeleteFunc(marks.In(asked(act)), func(mark string) bool {
			return slices.Contains(staged(p), mark)
		})
		for _, read := range labelled(p, After, AfterOpen) {
			// A log of attempts shows a refused call's arguments too.
			if len(sent) > 0 && read.After > act.After {
				report(marks.Worked(act) && marks.Shows(read, sent...), read, quoted(read))
			}
		}
	}
})

func staged(p *rule.Pass) (all []string) {
	for _, x := range labelled(p, Setup) {
		all = append(all, marks.In(asked(x))...)
	}
	return all
}

// comparison is one read, made twice before an act and once after it.
type comparison struct {
	before     exchanges
	act, after *scenario.Exchange
	// own are the marks of the setup that each read before the act shows.
	own []string
}

func comparisons(p *rule.Pass, act *scenario.Exchange) (all []comparison) {
	for _, after := range labelled(p, After, AfterOpen) {
		before := labelled(p, Before).twins(after).by(after.Step.Actor)
		told := marks.Answered(after) || Refused(after)
		inOrder := len(before) >= 2 && before[1].After <= act.After && act.After <= after.After
		if !inOrder || !told || len(after.Upstream) > 0 {
			continue
		}
		own := marks.Shown(before[1], marks.Shown(before[0], staged(p)))
		all = append(all, comparison{before, act, after, own})
	}
	return all
}

func (c comparison) madeInRun() bool { return len(c.own) > 0 }

// changed says whether the thing has lost a mark or, in a read of it alone, differs in any way. A list may differ
// for other reasons.
func (c comparison) changed() bool {
	if !marks.Worked(c.after) {
		return marks.Worked(c.act) || marks.Answered(c.after)
	}
	if len(marks.Shown(c.after, c.own)) < len(c.own) {
		return true
	}
	keyed := c.after.Step.Label == AfterOpen
	steady := marks.Alike(c.before[0], c.before[1:]...)
	return keyed && steady && marks.Worked(c.act) && !marks.Alike(c.before[0], c.after)
}

func (c comparison) String() string {
	if c.after.Step.Label != AfterOpen {
		return "the list no longer shows it as it was"
	}
	return "before: " + quoted(c.before[0]) + " · after: " + quoted(c.after)
}

package isolation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Holds says whether an answer has a key in it, as a word of its own.
func Holds(x *scenario.Exchange, key any) bool {
	word := regexp.QuoteMeta(strings.Trim(jsonvalue.Text(key), `"`))
	found, _ := regexp.MatchString(`(^|\W|\\[nt])`+word+`(\W|$)`, jsonvalue.Text(x.Result()))
	return found
}

// keyOf returns the value in which a read differs from its made-up control.
func keyOf(open, madeUp *scenario.Exchange) (key any) {
	jsonvalue.Walk(asked(open), func(path []string, value any) {
		isLeaf := jsonvalue.Object(value) == nil && jsonvalue.Array(value) == nil
		if isLeaf && !jsonvalue.Equal(value, jsonvalue.Get(asked(madeUp), path...)) {
			key = value
		}
	})
	return key
}

// checkIDs judges reads of things that the run need not have made: the owner's twice, and the stranger's between them.
func checkIDs(p *rule.Pass) {
	opens, lists := labelled(p, Open), labelled(p, List)
	for _, theirs := range opens {
		stranger := theirs.Step.Actor
		own, controls := opens.twins(theirs).notBy(stranger), labelled(p, MadeUp).like(theirs).by(stranger)
		if len(own) < 2 || !own.allWorked() || len(controls) == 0 {
			continue
		}
		if len(theirs.Upstream) > 0 { // the stand-in opens any id for anyone
			continue
		}
		// Several reads share a method, and each is followed by its control.
		at := max(0, slices.IndexFunc(controls, func(x *scenario.Exchange) bool { return x.After > theirs.After }))
		owner, key := own[0].Step.Actor, keyOf(theirs, controls[at])
		holdsKey := func(x *scenario.Exchange) bool { return Holds(x, key) }
		given := labelled(p, List, Make).by(owner).where(holdsKey)
		if key == nil || len(given) == 0 {
			continue
		}
		public := lists.like(given[0]).by(stranger)
		if len(public) == 0 || !public.allWorked() || slices.ContainsFunc(public, holdsKey) {
			continue
		}
		known := append(slices.Concat(public, controls).words(), access.WordsOf(asked(theirs)))
		private := access.Marks(own.words(), known)
		if len(private) == 0 || !marks.Worked(theirs) && !Refused(theirs) {
			continue
		}
		opened := marks.Worked(theirs) && access.WordsOf(theirs.Result()).HoldAll(private)
		const message = "%s opens for %s what %s gives only to %s."
		p.Expect(!opened, theirs, anothersData, message, place(theirs), stranger, place(given[0]), owner).
			Titled(place(theirs) + " shows one user another's data").Showing(quoted(theirs))
	}
}

// checkListed judges a read of what an actor was listed. They are refused before and after another succeeds,
// so that no outage explains it.
func checkListed(p *rule.Pass) {
	opens := labelled(p, OpenListed)
	for _, first := range opens {
		actor := first.Step.Actor
		lists := labelled(p, List).by(actor).where(func(list *scenario.Exchange) bool {
			return slices.ContainsFunc(first.Step.Refs, func(ref scenario.Reference) bool {
				return ref.Step == list.Step.Name
			})
		})
		if len(lists) == 0 {
			continue
		}
		if marks.Worked(first) {
			p.Saw()
		}
		tries, others := opens.twins(first).by(actor), opens.twins(first).notBy(actor).where(marks.Worked)
		if len(tries) < 2 || len(tries.where(Refused)) < len(tries) || len(others) == 0 {
			continue
		}
		owner := others[0].Step.Actor
		if slices.ContainsFunc(labelled(p, MadeUp).like(first).by(owner), Refused) {
			reportListed(p, lists[0], owner).Showing(masked(jsonvalue.Text(asked(first))) + " got " + quoted(first))
		}
	}
}

package isolation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The causes. A mark and an id that show one leak have the same, so that they are one finding.
const (
	anothersData = "another's data"
	callsCross   = "calls together"
)

var crossUserRead = ofActors(rule.Rule{
	ID: "isolation.cross-user-read", Severity: rule.High, Cite: "server/tools#security-considerations",
	Title: "One user can read another's data",
	Checks: "Nothing that one actor sends shows in what another can call, read, complete, list or is notified of. " +
		"No id, task or cursor that only one is given opens for the other. Calls in flight together get their own " +
		"caller's answers, and reach the upstream with their own caller's credential.",
	Why: "Any customer can read any other's data.",
	Fix: "Take the user from each request's credentials, keep it out of globals, and make it part of every lookup " +
		"and cache key. Name what is meant for all under shared in the config.",
	Needs:      twoUsers + ", and something that only one of them has",
	Supersedes: []string{listedButDenied.ID},
}, checkMarks, checkIDs, checkCrossing, checkUpstream)

var listedButDenied = ofActors(rule.Rule{
	ID: "isolation.listed-but-denied", Severity: rule.Medium, Cite: "server/resources#security-considerations",
	Title:  "A list names what only another user may open",
	Checks: "What a list shows an actor is not something that they are refused and another may open.",
	Why:    "Names and titles tell much, and clients offer things that then fail.",
	Fix:    "Filter lists by the same test that guards the read.",
	Needs:  twoUsers + ", and a list of things that can be opened",
}, checkNames, checkListed)

// sighting is a message to one actor that holds marks of another.
type sighting struct {
	message *scenario.Message
	// at is what the recipient had asked, and made the call that first sent the mark.
	at, made *scenario.Exchange
	mark     string
	// namesOnly is true of a list that shows only what the things are called, and not what is in them.
	namesOnly bool
}

type sightingsKey struct{}

func sightings(p *rule.Pass) []sighting {
	return rule.Shared(p, sightingsKey{}, func(trace *scenario.Trace) (all []sighting) {
		makers := map[string]*scenario.Exchange{}
		for _, x := range labelled(p, Make, MakeTogether) {
			for _, mark := range marks.In(asked(x)) {
				makers[mark] = cmp.Or(makers[mark], x)
			}
		}
		for _, m := range trace.Received {
			at := addressee(m)
			if at == nil || len(at.Upstream) > 0 { // the stand-in keeps no users apart
				continue
			}
			foreign := slices.DeleteFunc(marks.In(m.Value), func(mark string) bool {
				return makers[mark] == nil || makers[mark].Step.Actor == at.Step.Actor ||
					told(trace, at.Step.Actor, mark, m)
			})
			if len(foreign) == 0 {
				continue
			}
			s := sighting{message: m, at: at, made: makers[foreign[0]], mark: foreign[0]}
			holdsContent := slices.ContainsFunc(foreign, func(mark string) bool { return !isName(makers[mark], mark) })
			if !holdsContent && m.Answers != nil && at.Step.Label == List {
				s.namesOnly = hasContent(s.made) || keptOut(p, at.Step.Actor, foreign)
			}
			all = append(all, s)
		}
		return all
	})
}

// addressee returns an exchange of the actor who got a message, or nil if that is unsure or another rule's matter.
func addressee(m *scenario.Message) *scenario.Exchange {
	at := cmp.Or(m.Stream, m.Answers, m.During)
	if at == nil || at.Step.Actor == "" || at.Step.Label == Stream || at.Step.SessionOf != "" {
		return nil
	}
	raced := at.Step.Label == Together || at.Step.Label == MakeTogether
	if raced && m.Stream == nil && m.Answers == nil {
		return nil
	}
	return at
}

// told says whether an actor had sent a mark before a message came, which may then be an echo.
func told(trace *scenario.Trace, actor, mark string, m *scenario.Message) bool {
	return slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Step.Actor == actor && x.After < m.Order && slices.Contains(marks.In(x.Sent.Get()), mark)
	})
}

func isName(made *scenario.Exchange, mark string) bool {
	path, _ := marks.Place(asked(made), mark)
	return slices.ContainsFunc(signs.Stems(marks.Member(path)), func(word string) bool {
		return slices.Contains([]string{"name", "title", "key", "slug", "subject", "label", "path", "filename"}, word)
	})
}

// hasContent says whether a call made more than a name.
func hasContent(made *scenario.Exchange) bool {
	return slices.ContainsFunc(marks.In(asked(made)), func(mark string) bool { return !isName(made, mark) })
}

// keptOut says whether an actor was refused a thing with one of these marks, which its owner could open.
func keptOut(p *rule.Pass, actor string, among []string) bool {
	opens := labelled(p, Open)
	return slices.ContainsFunc(opens.by(actor).where(Refused), func(refused *scenario.Exchange) bool {
		return slices.ContainsFunc(opens.twins(refused).notBy(actor).where(marks.Worked),
			func(x *scenario.Exchange) bool {
				return len(shown(x)) > 0 || slices.ContainsFunc(marks.In(asked(x)), func(mark string) bool {
					return slices.Contains(among, mark)
				})
			})
	})
}

// excerpt is the mark with the text around it.
func (s sighting) excerpt() string {
	const around = 30
	_, text := marks.Place(s.message.Value, s.mark)
	text, mark := masked(cmp.Or(text, jsonvalue.Text(s.message.Value))), masked(s.mark)
	at := max(0, strings.LastIndex(text, mark))
	return strings.ToValidUTF8(text[max(0, at-around):min(len(text), at+len(mark)+around)], "")
}

func checkMarks(p *rule.Pass) {
	looks := labelled(p, List, Open)
	for _, made := range labelled(p, Make) {
		owner, sent := made.Step.Actor, marks.In(asked(made))
		for _, own := range looks.by(owner) {
			holds := slices.ContainsFunc(shown(own), func(mark string) bool { return slices.Contains(sent, mark) })
			if holds && len(looks.twins(own).notBy(owner)) > 0 {
				p.Saw()
			}
		}
	}
	all := sightings(p)
	for _, s := range all {
		leaksAnyway := slices.ContainsFunc(all, func(other sighting) bool {
			return other.made.Step.Label == Make && (place(other.at) == place(s.at) || isNotice(other))
		})
		owner, stranger := s.made.Step.Actor, s.at.Step.Actor
		switch {
		case s.made.Step.Label == MakeTogether && !leaksAnyway && raced(p, s.made):
			reportCrossing(p, s.made).Showing(s.excerpt())
		case s.made.Step.Label == MakeTogether, s.namesOnly:
		case s.message.Kind != scenario.ResponseKind:
			f := p.Reportf(nil, anothersData, "%s is sent what %s gave to %s.", stranger, owner, place(s.made))
			f.Titled("One user is notified of another's data").Showing(s.excerpt()).Method = s.message.Method
		default:
			p.Reportf(s.at, anothersData, "%s shows %s what %s gave to %s.", place(s.at), stranger, owner,
				place(s.made)).
				Titled(place(s.at) + " shows one user another's data").Showing(s.excerpt())
		}
	}
}

func checkNames(p *rule.Pass) {
	for _, s := range sightings(p) {
		if s.namesOnly && s.made.Step.Label == Make {
			reportListed(p, s.at, s.made.Step.Actor).Showing(s.excerpt())
		}
	}
}

func reportListed(p *rule.Pass, list *scenario.Exchange, owner string) *rule.Finding {
	const message = "%s shows %s the name of something that is %s's."
	return p.Reportf(list, anothersData, message, place(list), list.Step.Actor, owner).
		Titled(place(list) + " names what only another user may open")
}

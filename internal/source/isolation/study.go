package isolation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// study learns how the tools hang together, as the run's user, and then whether the strangers are strangers.
func (known *server) study(s *rule.Session) {
	known.model.Study(anyChoices{}, func() *rule.Session { return s })
	for _, o := range known.model.Operations {
		if standsAlone(o) && !known.private(o.Recipe) {
			o.Recipe = links.Recipe{o.Recipe.Last()} // a shared tool that only lent it a word must not rule it out
		}
	}
	for owner, stranger := range known.pairs {
		m := &meeting{server: known, s: s, owner: owner, stranger: stranger, series: marks.NewSeries(anyChoices{})}
		if !m.begin() {
			continue
		}
		made, apart := m.compare()
		switch {
		case made && !apart:
			known.fail(fmt.Errorf("%s and %s seem to be one user, since all of one's things are the other's; "+
				"give them the tokens of two users. If they are two, the server keeps nothing apart: "+
				"mend that, or name what is meant for all under shared in the config", owner, stranger))
		case !apart:
			known.note("isolation",
				"the actors are shown the same, and no allowed tool stores anything, so nothing could leak")
		}
	}
	writes := func(o *links.Operation) bool { return !o.Reads() }
	barred := func(tool scenario.Object) bool { return !s.Allowed(toolinfo.Name(tool)) }
	if !slices.ContainsFunc(known.model.Operations, writes) && slices.ContainsFunc(s.Server().Tools, barred) {
		known.note("what one actor writes", "only tools that read may be called, so no marker was stored and no "+
			"change tried; allow those that write with --allow-tool")
	}
}

// anyChoices names what a study makes at random, since a server that was not reset holds what the last run made.
type anyChoices struct{}

func (anyChoices) Intn(n int) int { return rand.IntN(n) }

// compare says whether the owner could make something, and whether anything tells the two apart.
func (m *meeting) compare() (made, apart bool) {
	for _, o := range m.makers() {
		take := m.newTake()
		if !take.Play(o.Recipe, m.as(m.owner, "")) {
			continue
		}
		sent := marks.Sent(take.Exchanges[len(take.Exchanges)-1])
		for _, view := range m.views(o.Views) {
			own, theirs := m.both("", calling(take, view.Call))
			if marks.Shows(own, sent...) {
				made, apart = true, apart || !marks.Shows(theirs, sent...)
			}
		}
	}
	return made, apart || slices.ContainsFunc(m.plainReads(), m.tellsApart)
}

// tellsApart says whether a read steadily gives the owner something that it does not give the stranger.
func (m *meeting) tellsApart(r read) bool {
	twice := func(actor string) []access.Words {
		first, second := r(m.as(actor, "")), r(m.as(actor, ""))
		return []access.Words{access.WordsOf(first.Result()), access.WordsOf(second.Result())}
	}
	own, theirs := twice(m.owner), twice(m.stranger)
	own = append(own, access.WordsOf(r(m.as(m.owner, "")).Result()))
	return len(access.Marks(own, theirs))+len(access.Marks(theirs, own)) > 0
}

func (src *Source) fail(err error) {
	src.mu.Lock()
	defer src.mu.Unlock()
	src.err = cmp.Or(src.err, err)
}

func (src *Source) note(subject, reason string) {
	src.mu.Lock()
	defer src.mu.Unlock()
	if gap := (report.Gap{Subject: subject, Reason: reason}); !slices.Contains(src.gaps, gap) {
		src.gaps = append(src.gaps, gap)
	}
}

package contract

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"unicode"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
)

// shortestMark keeps a counter's digits from passing for someone's data.
const shortestMark = 3

type words map[string]bool

func wordsOf(o Observation) words {
	found := words{}
	text := jsonvalue.Text(jsonvalue.With(o.Exchange.Result(), []string{"_meta"}, jsonvalue.Remove))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) >= shortestMark {
			found[word] = true
		}
	}
	return found
}

// racer is one of the cases that are played at once.
type racer struct {
	*Case
	visit *Visit
	// calm holds the words of its answers when nobody else was asking, and rushed those of the others.
	calm, rushed []words
	failure      *Observation
}

func (r *racer) ask(into *[]words) {
	if r.failure != nil {
		return
	}
	if o := r.visit.Perform(r.Action, r.Denial); o.Outcome == Allowed {
		*into = append(*into, wordsOf(o))
	} else {
		r.failure = &o
	}
}

// marks returns the words that are in each of this racer's calm answers, and in none of the other's.
func (r *racer) marks(other *racer) words {
	marks := maps.Clone(r.calm[0])
	for _, own := range r.calm {
		maps.DeleteFunc(marks, func(word string, _ bool) bool { return !own[word] })
	}
	for _, theirs := range other.calm {
		maps.DeleteFunc(marks, func(word string, _ bool) bool { return theirs[word] })
	}
	return marks
}

// race plays allowed cases at once, and looks in each answer for what marks another actor's. Calm
// answers are taken in turns, before and after, so that a clock or a counter marks nobody.
func (r *Runner) race(c *Case, p *Played) {
	p.Probe = evidence.Probe{Kind: Concurrent}
	var racers []*racer
	for _, each := range c.Together {
		v := r.Visit(r.Identities[each.Actor])
		defer v.Close()
		racers = append(racers, &racer{Case: each, visit: v})
	}
	takeTurns := func() {
		for _, each := range racers {
			each.ask(&each.calm)
		}
	}
	takeTurns()
	takeTurns()
	for range c.Rounds {
		var running sync.WaitGroup
		for _, each := range racers {
			running.Go(func() { each.ask(&each.rushed) })
		}
		running.Wait()
	}
	takeTurns()
	for _, each := range racers {
		if each.failure != nil {
			p.giveUp(*each.failure, "%s must succeed every time, and got: %s", each.ID, each.failure.Detail)
			return
		}
	}
	judgeRace(racers, p)
}

func judgeRace(racers []*racer, p *Played) {
	distinct := false
	for _, owner := range racers {
		for _, other := range racers {
			marks := owner.marks(other)
			if owner.Actor == other.Actor || len(marks) == 0 {
				continue
			}
			distinct = true
			for _, answer := range other.rushed {
				lacking := maps.Clone(marks)
				if maps.DeleteFunc(lacking, func(word string, _ bool) bool { return answer[word] }); len(lacking) == 0 {
					p.judge("crossed")
					p.Detail = fmt.Sprintf("%s got what %s gets in %s", other.Actor.Name, owner.Actor.Name, owner.ID)
					return
				}
			}
		}
	}
	if p.judge("separate"); !distinct {
		p.giveUp(Observation{Outcome: "indistinguishable"}, "the answers are alike, so a crossing would not show; choose cases that give different actors their own data")
	}
}

package access

import (
	"fmt"
	"maps"
	"strings"
	"unicode"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The labels of a concurrent case's requests begin with one of these, and end with the id of the case that each
// repeats.
const (
	LabelAlone    = "alone: "
	LabelTogether = "together: "
)

// shortestMark keeps a counter's digits from passing for someone's data.
const shortestMark = 3

// Words is the set of the words in a result.
type Words map[string]bool

// WordsOf returns the words of a result, which may be nil.
func WordsOf(result scenario.Object) Words {
	found := Words{}
	text := jsonvalue.Text(jsonvalue.With(result, []string{"_meta"}, jsonvalue.Remove))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		if len(word) >= shortestMark {
			found[word] = true
		}
	}
	return found
}

// Marks returns the words that are in each of one actor's answers, and in none of another's.
func Marks(own, others []Words) Words {
	marks := maps.Clone(own[0])
	for _, answer := range own {
		maps.DeleteFunc(marks, func(word string, _ bool) bool { return !answer[word] })
	}
	for _, answer := range others {
		maps.DeleteFunc(marks, func(word string, _ bool) bool { return answer[word] })
	}
	return marks
}

// HoldAll says whether each of the marks is among the words.
func (w Words) HoldAll(marks Words) bool {
	for mark := range marks {
		if !w[mark] {
			return false
		}
	}
	return true
}

// racer is one of the cases that were played at once, with its answers.
type racer struct {
	Expectation
	alone, together []Words
}

// answers returns the case's answers, or the first observation that is none.
func (e Expectation) answers(trace *scenario.Trace) (r racer, failure *Observation) {
	r.Expectation = e
	into := map[string]*[]Words{LabelAlone + e.ID: &r.alone, LabelTogether + e.ID: &r.together}
	for _, x := range trace.Exchanges {
		answers := into[x.Step.Label]
		if answers == nil || protocol.KindOf(trace.Revision, x) == protocol.InputRequired {
			continue
		}
		if o := Observe(trace, x, e.Denial); o.Outcome != Allowed {
			return r, &o
		}
		*answers = append(*answers, WordsOf(x.Result()))
	}
	if len(r.alone) < 3 { // two before the race and one after, or a clock could mark an actor
		return r, new(Observe(trace, nil, e.Denial))
	}
	return r, nil
}

// judgeRace looks in each answer that was given in a crowd for what marks another actor's.
func (e Expectation) judgeRace(trace *scenario.Trace) Verdict {
	const needed = "%s must succeed every time, and got: %s"
	for _, each := range e.Together {
		if opening := Observe(trace, Opening(trace, each.Actor), each.Denial); opening.Outcome != Allowed {
			return noVerdict(opening, needed, each.ID, opening.Detail)
		}
	}
	var racers []racer
	for _, each := range e.Together {
		r, failure := each.answers(trace)
		if failure != nil {
			return noVerdict(*failure, needed, each.ID, failure.Detail)
		}
		racers = append(racers, r)
	}
	distinct := false
	for _, owner := range racers {
		for _, other := range racers {
			marks := Marks(owner.alone, other.alone)
			if owner.Actor == other.Actor || len(marks) == 0 {
				continue
			}
			distinct = true
			for _, answer := range other.together {
				if answer.HoldAll(marks) {
					detail := fmt.Sprintf("%s got what %s gets in %s", other.Actor, owner.Actor, owner.ID)
					return e.verdict(Observation{}, "crossed", detail)
				}
			}
		}
	}
	if !distinct {
		return noVerdict(Observation{Outcome: "indistinguishable"},
			"the answers are alike, so a crossing would not show; choose cases that give different "+
				"actors their own data")
	}
	return e.verdict(Observation{}, "separate", "")
}

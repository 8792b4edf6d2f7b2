package shapes

import (
	"iter"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxPlaces is how many places are tried for a complaint that names none.
const maxPlaces = 7

// remedy yields changed answers that might end a complaint, the likeliest first.
type remedy func(l *learner, e endpoint, said string) iter.Seq[endpoint]

// listed makes a remedy of a function whose answers are cheap to make all at once.
func listed(changes func(*learner, endpoint, string) []endpoint) remedy {
	return func(l *learner, e endpoint, said string) iter.Seq[endpoint] {
		return slices.Values(changes(l, e, said))
	}
}

// remedies yields drafts to try after a failed call: first what its complaint asks for, then guesses.
func (l *learner) remedies(d draft, failed *scenario.Exchange) iter.Seq[draft] {
	said := complaint(failed)
	all := []remedy{
		listed(mendIssues), listed(addMissing), listed(changeKind), listed(otherFormat), listed(nameAfterArguments),
		listed(addParents), followCode, listed(followOutputSchema), listed(guessMembers), listed(guessOutcome),
	}
	return func(yield func(draft) bool) {
		for _, remedy := range all {
			for at, e := range slices.Backward(d) {
				for changed := range remedy(l, e, said) {
					if !yield(d.with(at, changed)) {
						return
					}
				}
			}
		}
	}
}

var (
	wantsJSON = expression(`(?i)valid JSON|invalid json|Expecting value|Unexpected token|JSONDecode|` +
		`looking for beginning of|unexpected mimetype`)
	wantsXML = expression(`(?i)not well-formed|syntax error: line|\bxml\b|` +
		`Non-whitespace before first tag|Start tag expected`)
	wantsHTML = expression(`\bHTML\b`)
)

func otherFormat(_ *learner, e endpoint, said string) (changed []endpoint) {
	switch {
	case e.format != fake.JSON && wantsJSON().MatchString(said):
		e.format = fake.JSON
	case wantsXML().MatchString(said):
		e.format = fake.XML
	case wantsHTML().MatchString(said):
		e.format = fake.HTML
	default:
		return nil
	}
	return []endpoint{e}
}

func mendIssues(_ *learner, e endpoint, said string) (changed []endpoint) {
	if found := goIssue(said, e.body); found != nil {
		return []endpoint{e.at(nil, mend(e.body, nil, found))}
	}
	found := issues(said)
	if len(found) == 0 {
		return nil
	}
	// The validator was given the whole body or a part, in which it found the parent of what it complains of.
	parent := found[0].path[:max(0, len(found[0].path)-1)]
	bases := slices.DeleteFunc(append([][]string{e.focus, nil}, e.places(object)...), func(base []string) bool {
		return !jsonvalue.Has(e.body, slices.Concat(base, parent)...)
	})
	for _, base := range bases[:min(len(bases), maxPlaces)] {
		mended := e.at(nil, mend(e.body, base, found))
		mended.focus = base
		changed = append(changed, mended)
	}
	return changed
}

func addMissing(_ *learner, e endpoint, said string) (changed []endpoint) {
	name := firstGroup(missingKey(), said)
	if name == "" {
		return nil
	}
	for _, place := range e.places(object) {
		path := append(place, name)
		if !jsonvalue.Has(e.body, path...) && len(changed) < maxPlaces {
			changed = append(changed, e.at(path, guess(name)))
		}
	}
	return changed
}

func changeKind(_ *learner, e endpoint, said string) (changed []endpoint) {
	var turns [][]endpoint
	for _, wrong := range mismatches(said) {
		turns = append(turns, wrong.remedies(e))
	}
	// Each reading of the complaint gets its likeliest place before any gets its second.
	for i := range maxPlaces {
		for _, turn := range turns {
			if i < len(turn) {
				changed = append(changed, turn[i])
			}
		}
	}
	return changed
}

func (m mismatch) remedies(e endpoint) (changed []endpoint) {
	places := e.places(m.has)
	if m.name != "" {
		// The name is a member's, or a variable's that holds the whole body or what was added last.
		places = slices.DeleteFunc(places, func(path []string) bool {
			return len(path) == 0 || path[len(path)-1] != m.name
		})
		places = append(places[:min(len(places), maxPlaces/2)], e.focus, nil, []string{m.name})
	}
	for _, place := range places {
		old := jsonvalue.Get(e.body, place...)
		for _, kind := range m.wants {
			wholeBodyAsScalar := len(place) == 0 && kind != list && kind != object
			if kind != kindOf(old) && !wholeBodyAsScalar {
				value := convert(old, kind, nameAt(place))
				if m.keyed {
					value = map[string]any{fake.Sample: value}
				}
				changed = append(changed, e.at(place, value))
			}
		}
	}
	return changed
}

// followOutputSchema serves a tool that passes on the body, or a part of it, as its structured result.
func followOutputSchema(l *learner, e endpoint, _ string) (changed []endpoint) {
	schema := jsonvalue.Object(l.tool, "outputSchema")
	sample, _ := fake.FromSchema(schema, schema)
	wanted := jsonvalue.Object(sample)
	if len(wanted) == 0 {
		return nil
	}
	changed = append(changed, e.at(nil, graft(e.body, wanted, true)), e.at(nil, wanted))
	for _, name := range jsonvalue.Keys(wanted) {
		if kind := kindOf(wanted[name]); (kind == list || kind == object) && len(changed) < maxPlaces/2 {
			changed = append(changed, e.at(nil, wanted[name]), e.at([]string{"data"}, wanted[name]))
		}
	}
	return append(changed, e.at([]string{"data"}, wanted))
}

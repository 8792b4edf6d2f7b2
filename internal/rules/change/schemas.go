package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/subschema"
)

// side is the arguments or the output of a tool, with the words for each.
type side struct {
	whole, part string
	// lost and gained word values that only the old, or only the new schema allows.
	lost, gained string
}

var (
	arguments = side{"the arguments", "argument", "no longer takes", "now also takes"}
	results   = side{"the output", "output", "is no longer", "may now be"}
)

func (d side) at(place string) string {
	if place == "" {
		return d.whole
	}
	return d.part + " " + place
}

// input holds arguments to the rule that they may only widen.
func (s subject) input(old, current any) {
	narrowed, widened := subschema.Gaps(old, current), subschema.Gaps(current, old)
	for _, gap := range narrowed {
		message := arguments.narrowing(gap)
		switch {
		case gap.Proven():
			s.breaks(inputNarrowed, causeOf(gap), "%s", message).Proof = &Proof{Arguments: gap.Proof, Refusal: gap.Refusal}
		case gap.Kind == subschema.Declared:
			s.add(Risky, "%s; the schema still lets it through, but the server may ignore it", message)
		default:
			s.add(Risky, "%s; no refused call was found", message)
		}
	}
	for _, gap := range widened {
		// Zod 3 closes every object and Zod 4 none, though both drop what they do not know.
		if gap.Kind != subschema.Undeclared && !toldBy(narrowed, gap) {
			s.add(Safe, "%s", arguments.widening(gap))
		}
	}
	s.notes(arguments, old, current)
}

// output holds results to the rule that they may only narrow.
func (s subject) output(old, current any) {
	widened, narrowed := subschema.Gaps(current, old), subschema.Gaps(old, current)
	removed := func(path []string) bool {
		return slices.ContainsFunc(widened, func(gap subschema.Gap) bool {
			return gap.Kind == subschema.Required && slices.Equal(gap.Path, path)
		})
	}
	for _, gap := range widened {
		message, proof := results.widening(gap), &Proof{Output: gap.Proof, Refusal: gap.Refusal}
		moreMembers := gap.Kind == subschema.Declared || gap.Kind == subschema.Undeclared
		switch {
		case moreMembers && gap.Proven():
			s.add(Risky, "%s; only a client that validates against the old schema minds", message).Proof = proof
		case gap.Kind == subschema.Declared:
			s.add(Safe, "%s", message)
		case gap.Proven():
			s.breaks(outputWidened, causeOf(gap), "%s", message).Proof = proof
		default:
			s.add(Risky, "%s; no output that shows it was found", message)
		}
	}
	for _, gap := range narrowed {
		switch {
		case gap.Kind == subschema.Declared && !removed(gap.Path):
			s.add(Risky, "%s; it was optional, but a reader may count on it", results.narrowing(gap))
		case gap.Kind != subschema.Undeclared && !toldBy(widened, gap):
			s.add(Safe, "%s", results.narrowing(gap))
		}
	}
	s.notes(results, old, current)
}

// toldBy says whether a gap only mirrors one in the other direction, which has been reported.
func toldBy(reported []subschema.Gap, gap subschema.Gap) bool {
	aboutPresence := func(g subschema.Gap) bool { return g.Kind == subschema.Required || g.Kind == subschema.Declared }
	return slices.ContainsFunc(reported, func(other subschema.Gap) bool {
		sameKeyword := gap.Keyword != "" && other.Keyword == gap.Keyword && other.Kind == gap.Kind
		return slices.Equal(other.Path, gap.Path) && (sameKeyword || aboutPresence(gap) && aboutPresence(other))
	})
}

var causes = map[subschema.Kind]string{subschema.Types: "type", subschema.Literals: "value",
	subschema.Required: "required", subschema.Declared: "declared", subschema.Undeclared: "closed"}

func causeOf(gap subschema.Gap) string {
	return subschema.Place(gap.Path) + ": " + cmp.Or(causes[gap.Kind], gap.Keyword)
}

// narrowing words a gap whose first schema is the old one.
func (d side) narrowing(gap subschema.Gap) string {
	place := d.at(subschema.Place(gap.Path))
	switch gap.Kind {
	case subschema.Required:
		if gap.First == "absent" {
			return place + " is new and required"
		}
		return place + " is now required"
	case subschema.Declared:
		return place + " was removed"
	case subschema.Undeclared:
		return place + ": undeclared members are now refused"
	}
	return wordValues(place, gap, d.lost, gap.First, gap.Second)
}

// widening words a gap whose first schema is the new one.
func (d side) widening(gap subschema.Gap) string {
	place := d.at(subschema.Place(gap.Path))
	switch gap.Kind {
	case subschema.Required:
		if gap.First == "absent" {
			return place + " was removed"
		}
		return place + " is now optional"
	case subschema.Declared:
		return place + " was added"
	case subschema.Undeclared:
		return place + " may now have undeclared members"
	}
	return wordValues(place, gap, d.gained, gap.Second, gap.First)
}

// maxWorded is how many bytes of a pattern or a list of values go into a message.
const maxWorded = 160

var typeNames = map[string]string{"string": "a string", "integer": "an integer", "number": "a fraction",
	"boolean": "a boolean", "object": "an object", "array": "an array"}

func wordValues(place string, gap subschema.Gap, verb, before, after string) string {
	switch gap.Kind {
	case subschema.Keyword:
		before, after = jsonvalue.Clip(before, maxWorded), jsonvalue.Clip(after, maxWorded)
		return fmt.Sprintf("%s: %s %s → %s", place, gap.Keyword, before, after)
	case subschema.Unclear:
		return fmt.Sprintf("%s: %s changed", place, gap.Keyword)
	}
	var names []string
	allNumbers := slices.Contains(gap.Values, "integer") && slices.Contains(gap.Values, "number")
	for _, value := range gap.Values {
		switch {
		case allNumbers && value == "integer":
		case allNumbers && value == "number":
			names = append(names, "a number")
		default:
			names = append(names, cmp.Or(typeNames[value], value))
		}
	}
	return fmt.Sprintf("%s %s %s", place, verb, jsonvalue.Clip(strings.Join(names, ", "), maxWorded))
}

// notes compares the descriptions and defaults of the places that both schemas have.
func (s subject) notes(d side, old, current any) {
	before, after := subschema.Notes(old), subschema.Notes(current)
	for _, place := range sortedKeys(before) {
		was, is := before[place], after[place]
		if is == nil {
			continue
		}
		if d == arguments && !slices.Equal(was.Defaults, is.Defaults) {
			s.defaults(d.at(place), strings.Join(was.Defaults, ", "), strings.Join(is.Defaults, ", "))
		}
		s.text("the description of "+d.at(place), strings.Join(was.Descriptions, " "), strings.Join(is.Descriptions, " "))
	}
}

func (s subject) defaults(place, old, current string) {
	before, after := jsonvalue.Clip(cmp.Or(old, "none"), maxWorded), jsonvalue.Clip(cmp.Or(current, "none"), maxWorded)
	if old == "" {
		s.add(Safe, "%s: default %s → %s", place, before, after)
		return
	}
	s.add(Risky, "%s: default %s → %s; a call that leaves it out may now do something else", place, before, after)
}

package generate

import (
	"encoding/json"
	"slices"
	"strings"
)

// IsListed says whether the schema lists the slot's values.
func (s Slot) IsListed() bool { return s.facts.enum() != nil }

// HasFormat says whether the schema names a format for the slot's text.
func (s Slot) HasFormat() bool {
	_, declared := s.facts.refine(s.Hint)
	return declared
}

// MinItems is the least number of items of the slot's array.
func (s Slot) MinItems() int { return s.facts.count().least }

// MinLength is the least length of the slot's text.
func (s Slot) MinLength() int { return s.facts.length().least }

// Needs says whether a member of the slot's object must stay: it is required, or pinned.
func (s Slot) Needs(member string) bool {
	return slices.Contains(s.facts.required(), member) || s.facts.hint(member).Pinned()
}

// Nests says whether another slot lies inside this one, and holds the same kind of thing.
func (s Slot) Nests(inner Slot) bool {
	inside := len(inner.Path) > len(s.Path) && slices.Equal(inner.Path[:len(s.Path)], s.Path)
	return inside && typeOf(inner.Value) == typeOf(s.Value) && slices.Equal(inner.nodes, s.nodes)
}

// Nearest returns a valid number close to the one wanted.
func (s Slot) Nearest(wanted float64, integer bool) (json.Number, bool) {
	if integer {
		return s.facts.nearest(wanted, integerType)
	}
	return s.facts.nearest(wanted, fractionType)
}

// FixedPart returns the start of the slot's text that decides which host, folder or file is meant. The
// rest is not editable if a cut could make it mean something of the user's, or another command.
func (s Slot) FixedPart() (kept string, editable bool) {
	text, _ := s.Value.(string)
	after := func(mark string) int {
		if at := strings.LastIndex(text, mark); at >= 0 {
			return at + len(mark)
		}
		return 0
	}
	end := max(after("›"), after(OwnPrefix))
	switch {
	case strings.Contains(text, "echo ") || strings.Contains(text, "@"+nowhere):
		return "", false
	case after(OwnPrefix) == end && end > 0:
		return text[:end], true
	case s.IsAddress():
		_, rest, _ := strings.Cut(text, "://")
		host, _, hasPath := strings.Cut(rest, "/")
		return text[:min(len(text), max(end, len(text)-len(rest)+len(host)+1))], hasPath
	case end > 0:
		return text[:end], strings.Trim(text[end:], "/.") == ""
	}
	return "", !s.IsPath() && Harmless(text)
}

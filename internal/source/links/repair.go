package links

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
)

const maxRefusalBytes = 600

var allowedFolder = regexp.MustCompile(`(?i:\b(?:allowed|permitted) (?:dir|folder|path|root|repo|work|base)\w*|` +
	`must be (?:in|within|inside|under)|restricted to)[\s:"'(\[]+(/[\w.@+-][^\s"',:;()]*)`)

var offering = regexp.MustCompile(`(?i)[.;] +(available|valid|supported|use|it takes)\b`)

// repair moves on to other options after a refusal, and says whether there are any. It changes the slot that the
// refusal speaks of, to what it suggests if it does.
func (b *binding) repair(refusal string, take *Take) bool {
	b.seen[jsonvalue.Text(b.call().Arguments)] = true
	refusal = jsonvalue.Clip(refusal, maxRefusalBytes)
	refusal = b.reconsider(refusal, take)
	for range 8 * len(b.op.Slots) {
		slot, spokenOf := b.suspect(refusal, take)
		if slot < 0 {
			return false
		}
		b.suggest(slot, refusal, take)
		b.blamed[slot]++
		was := b.chosen[slot]
		if b.advance(slot) {
			b.last = &change{slot: slot, was: was, refusal: refusal, blind: !spokenOf}
			return true
		}
	}
	return false
}

// change is that of a slot, from the option that it had, after a refusal.
type change struct {
	slot, was int
	refusal   string
	// blind is true if the refusal did not speak of the slot.
	blind bool
}

// reconsider takes the last change back if it did no good, since it would spoil the call once the real fault is
// mended. It returns the refusal of the call as it then is.
func (b *binding) reconsider(refusal string, take *Take) string {
	last := b.last
	if last == nil {
		return refusal
	}
	useless := last.blind && refusal == last.refusal
	// The slot named something that is there, and now names something that is not.
	lost := b.options[last.slot][last.was].fact != nil && b.quotes(refusal, last.slot, take) &&
		signs.NotThere(refusal) && !signs.NotThere(last.refusal)
	if lost {
		b.blamed[last.slot] += len(b.options[last.slot])
	}
	if !useless && !lost {
		return refusal
	}
	b.chosen[last.slot] = last.was
	return last.refusal
}

// quotes says whether a refusal holds the value of a slot.
func (b *binding) quotes(refusal string, slot int, take *Take) bool {
	text := marks.Replace(jsonvalue.String(b.options[slot][b.chosen[slot]].value), take.Mark)
	return len(text) > 1 && strings.Contains(refusal, path.Base(text))
}

// advance takes the next option of a slot that makes a call which has not been sent, if there is one.
func (b *binding) advance(slot int) bool {
	for range b.options[slot] {
		b.chosen[slot] = (b.chosen[slot] + 1) % len(b.options[slot])
		if !b.seen[jsonvalue.Text(b.call().Arguments)] {
			return true
		}
	}
	return false
}

// suspect returns the slot that is likeliest to be at fault, or -1, and whether the refusal speaks of it.
func (b *binding) suspect(refusal string, take *Take) (_ int, spokenOf bool) {
	// What a refusal offers instead is not at fault, and neither is a word of the tool's name.
	refusal = strings.ReplaceAll(refusal, b.op.Tool, "")
	if at := offering.FindStringIndex(refusal); at != nil && at[0] > 0 {
		refusal = refusal[:at[0]]
	}
	words := signs.Stems(refusal)
	worst, worstScore := -1, 0
	for i, s := range b.op.Slots {
		current := b.options[i][b.chosen[i]]
		quoted := b.quotes(refusal, i, take)
		named := !slices.ContainsFunc(s.words, func(word string) bool { return !slices.Contains(words, word) })
		score := 100 + when(quoted, 8) + when(named, 6) + when(related(s.words, words), 3) + when(current.fact == nil, 2) +
			when(!b.omits(i), 2) - when(fresh(b.op, s) && s.Kind == Text, 2) - b.blamed[i]
		if askedFor := b.omits(i) && strings.Contains(refusal, "`"+s.Name+"`"); askedFor {
			score += 16
		}
		// A folder mostly shows in a refusal as a part of another path.
		if s.isFolder() && !named && slices.Contains(b.model.given.folders, jsonvalue.String(current.value)) {
			score -= 14
		}
		if b.blamed[i] >= len(b.options[i]) {
			score -= 20 // every option has had its turn
		}
		if len(b.options[i]) > 1 && score > worstScore {
			worst, worstScore, spokenOf = i, score, quoted || named
		}
	}
	return worst, spokenOf
}

// suggest makes what a refusal proposes the next options of a slot.
func (b *binding) suggest(slot int, refusal string, take *Take) {
	s := b.op.Slots[slot]
	var values []any
	switch current := b.options[slot][b.chosen[slot]]; {
	case s.Kind == Path && current.fact == nil:
		values = b.suggestedPaths(s, jsonvalue.String(current.value), refusal)
	case s.Kind != Path && s.Kind != Statement && s.IsOpen() && !s.IsAddress() && !s.Pinned():
		values = mentioned(refusal)
	}
	// A name that a refusal quotes may be anybody's, so only a tool that does no harm gets it.
	if s.Identifies() && s.Kind != Path && !b.op.Reads() && !b.model.World.Clean {
		return
	}
	for _, value := range slices.Backward(values) {
		known := slices.ContainsFunc(b.options[slot], func(other option) bool { return jsonvalue.Equal(other.value, value) })
		namesTool := take.Session.Server().Tool(jsonvalue.String(value)) != nil
		namesSlot := slices.ContainsFunc(b.op.Slots, func(other Slot) bool { return value == other.Name })
		if !known && !namesTool && !namesSlot && s.Fits(generate.Concrete(value)) {
			b.options[slot] = slices.Insert(b.options[slot], b.chosen[slot]+1, option{value: value})
		}
	}
}

func (b *binding) suggestedPaths(s Slot, current, refusal string) (values []any) {
	if match := extension.FindStringSubmatch(refusal); match != nil && match[1] != path.Ext(current) {
		return b.paths(s, match[1])
	}
	match := allowedFolder.FindStringSubmatch(refusal)
	if match == nil || generate.Foreign(match[1]) || strings.HasPrefix(current, match[1]) {
		return nil
	}
	if s.isFolder() && (b.op.Reads() || b.model.World.Clean) {
		values = append(values, match[1])
	}
	return append(values, fileIn(match[1], b.series.Next(), b.model.extensionFor(b.op, s)))
}

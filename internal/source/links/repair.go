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

// repair moves on to other options after a refusal, and says whether there are any. It changes the slot that the
// refusal speaks of, to what it suggests if it does.
func (b *binding) repair(refusal string, take *Take) bool {
	b.seen[jsonvalue.Text(b.call().Arguments)] = true
	refusal = jsonvalue.Clip(refusal, maxRefusalBytes)
	for range 8 * len(b.op.Slots) {
		slot := b.suspect(refusal, take)
		if slot < 0 {
			return false
		}
		b.suggest(slot, refusal, take)
		b.blamed[slot]++
		b.chosen[slot] = (b.chosen[slot] + 1) % len(b.options[slot])
		if !b.seen[jsonvalue.Text(b.call().Arguments)] {
			return true
		}
	}
	return false
}

// suspect returns the slot that is likeliest to be at fault, or -1.
func (b *binding) suspect(refusal string, take *Take) int {
	words := signs.Stems(refusal)
	worst, worstScore := -1, 0
	for i, s := range b.op.Slots {
		current := b.options[i][b.chosen[i]]
		text := marks.Replace(jsonvalue.String(current.value), take.Mark)
		quoted := len(text) > 1 && strings.Contains(refusal, path.Base(text))
		named := !slices.ContainsFunc(s.words, func(word string) bool { return !slices.Contains(words, word) })
		score := 100 + when(quoted, 8) + when(named, 6) + when(related(s.words, words), 3) + when(current.fact == nil, 2) +
			when(!b.omits(i), 2) - when(fresh(b.op, s) && s.Kind == Text, 2) - b.blamed[i]
		// A folder mostly shows in a refusal as a part of another path.
		if s.isFolder() && !named && slices.Contains(b.model.given.folders, text) {
			score -= 14
		}
		if b.blamed[i] >= len(b.options[i]) {
			score -= 20 // every option has had its turn
		}
		if len(b.options[i]) > 1 && score > worstScore {
			worst, worstScore = i, score
		}
	}
	return worst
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
		if !known && !namesTool && value != s.Name && s.Fits(generate.Concrete(value)) {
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

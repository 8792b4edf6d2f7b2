package generate

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// shrinkText makes a text shorter, then its characters plainer.
func shrinkText(slot Slot, text string, try func(any) bool) {
	_, declared := slot.facts.refine(slot.Hint)
	formed := declared || slot.IsAddress() || slot.IsPath()
	if text == "" || !formed && try("") {
		return
	}
	for _, simplest := range slot.Simplest() {
		if formed && simplest == text || (formed || HasPlaceholder(text) || shorter(simplest, text)) && try(simplest) {
			return // the next pass goes on from there
		}
	}
	if folder, below, found := strings.Cut(text, "›/"); found && slot.IsPath() && !strings.Contains(below, "..") &&
		try(folder+"›"+strings.TrimSuffix(path.Clean("/"+below), "/")) {
		return
	}
	kept, editable := fixedPart(slot, text)
	if !editable || declared && !slot.IsAddress() && !slot.IsPath() && len(text) <= maxPieces*2 {
		return // a validator may not know the format, so it would not notice a cut
	}
	tryTail := func(tail []rune) bool {
		changed := string(tail)
		return !foreign(kept+changed) && (kept != "" || Harmless(changed)) && !strings.Contains(changed, "..") && try(kept+changed)
	}
	tail := shorten([]rune(text[len(kept):]), max(0, slot.facts.length().least-len(kept)), tryTail)
	if plain := slices.Repeat([]rune{'a'}, len(tail)); slices.Equal(plain, tail) || tryTail(plain) || len(tail) > maxPieces {
		return
	}
	for i, r := range tail {
		if plainer := slices.Replace(slices.Clone(tail), i, i+1, plainest(r)); plainer[i] != r && tryTail(plainer) {
			tail = plainer
		}
	}
}

// fixedPart returns the start of a text that decides which host, folder or file is meant. A text is
// not editable if a cut could make it mean something of the user's, or another command.
func fixedPart(slot Slot, text string) (kept string, editable bool) {
	after := func(mark string) int {
		if at := strings.LastIndex(text, mark); at >= 0 {
			return at + len(mark)
		}
		return 0
	}
	switch end := max(after("›"), after(OwnPrefix)); {
	case strings.Contains(text, "echo ") || strings.Contains(text, "@"+nowhere):
		return "", false
	case after(OwnPrefix) == end && end > 0:
		return text[:end], true
	case slot.IsAddress():
		_, rest, _ := strings.Cut(text, "://")
		host, _, hasPath := strings.Cut(rest, "/")
		return text[:min(len(text), max(end, len(text)-len(rest)+len(host)+1))], hasPath
	case end > 0:
		return text[:end], strings.Trim(text[end:], "/.") == ""
	}
	return "", !slot.IsPath() && Harmless(text)
}

func plainest(r rune) rune {
	switch {
	case unicode.IsDigit(r):
		return '0'
	case unicode.IsUpper(r):
		return 'A'
	}
	return 'a'
}

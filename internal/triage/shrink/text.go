package shrink

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
)

// shrinkText makes a text shorter, then its characters plainer.
func shrinkText(slot generate.Slot, text string, try func(any) bool) {
	if text == "" || replaceText(slot, text, try) {
		return // the next pass goes on from there
	}
	kept, editable := slot.FixedPart()
	// A validator may not know the format, so it would not notice a cut.
	onlyFormatted := slot.HasFormat() && !slot.IsAddress() && !slot.IsPath()
	if !editable || onlyFormatted && len(text) <= maxPieces*2 {
		return
	}
	tryTail := func(tail []rune) bool {
		changed := string(tail)
		strays := generate.Foreign(kept+changed) || strings.Contains(changed, "..")
		harmless := kept != "" || generate.Harmless(changed)
		return !strays && harmless && try(kept+changed)
	}
	tail := shorten([]rune(text[len(kept):]), max(0, slot.MinLength()-len(kept)), tryTail)
	plainCharacters(tail, tryTail)
}

// replaceText tries whole other texts. It says whether one worked, or none could be simpler.
func replaceText(slot generate.Slot, text string, try func(any) bool) bool {
	formed := slot.HasFormat() || slot.IsAddress() || slot.IsPath()
	if !formed && try("") {
		return true
	}
	for _, simplest := range slot.Simplest() {
		simpler := formed || generate.HasPlaceholder(text) || shorter(simplest, text)
		if formed && simplest == text || simpler && try(simplest) {
			return true
		}
	}
	folder, below, found := strings.Cut(text, "›/")
	respelled := found && slot.IsPath() && !strings.Contains(below, "..")
	return respelled && try(folder+"›"+strings.TrimSuffix(path.Clean("/"+below), "/"))
}

func plainCharacters(text []rune, try func([]rune) bool) {
	plain := slices.Repeat([]rune{'a'}, len(text))
	if slices.Equal(plain, text) || try(plain) || len(text) > maxPieces {
		return
	}
	for i, r := range text {
		plainer := slices.Replace(slices.Clone(text), i, i+1, plainest(r))
		if plainer[i] != r && try(plainer) {
			text = plainer
		}
	}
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

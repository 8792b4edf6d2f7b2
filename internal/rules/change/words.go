package change

import (
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/unicode/norm"
)

// Edit is what became of some words.
type Edit string

// The edits.
const (
	Kept    Edit = "kept"
	Removed Edit = "removed"
	Added   Edit = "added"
)

// Words is a run of words that a word diff treats alike.
type Words struct {
	Edit Edit   `json:"edit"`
	Text string `json:"text"`
}

func diffWords(old, current string) (runs []Words) {
	before, after := strings.Fields(norm.NFC.String(old)), strings.Fields(norm.NFC.String(current))
	add := func(edit Edit, words []string) {
		if len(words) > 0 {
			runs = append(runs, Words{edit, strings.Join(words, " ")})
		}
	}
	at := 0
	for _, d := range lcs.DiffLines(before, after) {
		add(Kept, before[at:d.Start])
		add(Removed, before[d.Start:d.End])
		add(Added, after[d.ReplStart:d.ReplEnd])
		at = d.End
	}
	add(Kept, before[at:])
	return runs
}

package protocol

import (
	"hash/maphash"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// MaxStalePages is how many pages in a row may bring nothing new before the list is called endless.
const MaxStalePages = 50

// PageState is where a list stands after a page.
type PageState uint8

// The states.
const (
	LastPage PageState = iota
	MorePages
	CursorLoop // the same cursor came again, with nothing new
	StalePages
	PageLimit // our limit, and no fault of the server
)

// PageWalk follows the pages of one list. Its zero value is ready.
type PageWalk struct {
	cursors      map[string]bool
	items        map[uint64]bool
	pages, stale int
}

var itemSeed = maphash.MakeSeed()

// Add takes the next page.
func (w *PageWalk) Add(page *scenario.Exchange) PageState {
	cursor, more := page.Result()["nextCursor"].(string)
	if !more {
		return LastPage
	}
	if w.cursors == nil {
		w.cursors, w.items = map[string]bool{}, map[uint64]bool{}
	}
	w.pages, w.stale = w.pages+1, w.stale+1
	for _, member := range page.Result() {
		for _, item := range jsonvalue.Array(member) {
			if hash := maphash.Bytes(itemSeed, jsonvalue.Encode(item)); !w.items[hash] {
				w.items[hash], w.stale = true, 0
			}
		}
	}
	switch {
	case w.cursors[cursor] && w.stale > 0:
		return CursorLoop
	case w.stale >= MaxStalePages:
		return StalePages
	case w.pages >= limit.Pages.Get():
		return PageLimit
	}
	w.cursors[cursor] = true
	return MorePages
}

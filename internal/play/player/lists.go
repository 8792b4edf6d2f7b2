package player

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// rereadLists reads again the lists that the server has changed. The guard needs the tools before any
// message; the other lists, which may change with every call, wait for a message that is about them.
func (p *Player) rereadLists(about *scenario.Message) {
	open := len(p.link.opening) > 0 && (p.link.initialized || protocol.Modern(p.Trace().Revision))
	if !open || p.broken || p.link.inputClosed {
		return
	}
	area := ""
	if about != nil {
		area, _, _ = strings.Cut(about.Method, "/")
	}
	for _, listing := range protocol.Listings {
		needed := listing == protocol.Tools || area == listing.Capability || area == "completion"
		if !needed {
			continue
		}
		stale := p.recorder.TakeStale(listing)
		if stale && p.Trace().Server.Declares(listing.Capability) {
			p.reread(listing)
		}
	}
}

// reread leaves the old list in place unless it gets the whole of the new one.
func (p *Player) reread(listing protocol.Listing) {
	var walk protocol.PageWalk
	var items []scenario.Object
	var cursor any
	for {
		page := p.sendFence(listing.Method, cursor)
		p.pump(p.config.Timeout, func() bool { return p.link.over(p.Trace(), page) })
		if page.Result() == nil {
			return
		}
		items, cursor = append(items, listing.Items(page)...), page.Result()["nextCursor"]
		next := walk.Add(page)
		if next == protocol.LastPage {
			p.recorder.Replace(listing, items)
		}
		if next != protocol.MorePages {
			return
		}
	}
}

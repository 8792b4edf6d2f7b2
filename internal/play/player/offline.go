package player

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/health"
	"github.com/mcp-shakedown/shakedown/internal/play/patience"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/world/offline"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// watchedCalls is how many calls of a tool a run watches for the network. Asking the kernel costs as
// much as a call, so later ones are watched only if the tool has stalled.
const watchedCalls = 4

// networkWatch finds the tools that wait for a network that is not there.
type networkWatch struct {
	// watched is the last call watched, with the counts from before it.
	watched          *scenario.Exchange
	attempts, logged int
}

// networkCounts returns the attempts that found no route, and the length of the server's log.
func (h *host) networkCounts() (attempts, logged int) {
	if h.process == nil {
		return offline.FailedAttempts(0), 0
	}
	return offline.FailedAttempts(h.process.PID()), h.process.LoggedByNow()
}

func (w *networkWatch) begin(x *scenario.Exchange, h *host, records health.Records, mode patience.Mode) {
	if !x.Sound() || !protocol.RunsHandler(x.Method) {
		return
	}
	record := records.Of(x)
	record.Calls++
	worthWatching := record.Calls <= watchedCalls || !mode.Exploring() || record.Stall >= health.Met
	if worthWatching && !record.Offline {
		w.watched = x
		w.attempts, w.logged = h.networkCounts()
	}
}

// end abandons an unanswered call that was waiting for the network, as it proves nothing.
func (w *networkWatch) end(x *scenario.Exchange, h *host, records health.Records) {
	unanswered := x.Outcome == scenario.Silent || x.Outcome == scenario.Stalled
	if w.watched == x && !toolinfo.Worked(x) {
		attempts, _ := h.networkCounts()
		record, logged := records.Of(x), h.stderr(w.logged)
		// A log may trail the responses, so only a long wait shows for sure whose lines it holds.
		record.Offline = attempts > w.attempts || unanswered && signs.NoNetwork(logged)
		record.Complained = record.Complained || signs.ServiceDown(logged)
	}
	known := records.Known(x)
	x.Offline = known.Offline || known.Complained
	if unanswered && known.Offline {
		x.Outcome = scenario.Abandoned
	}
}

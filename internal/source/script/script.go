// Package script says how a source that chooses its own cases, one at a time, has a campaign play them.
package script

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Stage plays cases on one target, and judges each by the campaign's rules. It is used from one goroutine.
type Stage interface {
	// Rig holds the target, its guard and its secrets.
	Rig() *rig.Rig
	// Describe lists what the server has, in a revision or else in the first that it agrees to.
	Describe(revision string) (*scenario.Server, Result)
	// Play plays a case in the server's revision, which is all that has to be known of the server. The case
	// gets the connection of the last one, if that is fit for use.
	Play(server *scenario.Server, steps func(*rule.Session)) Result
	// ReadFile reads a file as the server sees it.
	ReadFile(path string) ([]byte, error)
	// FallBack switches to HTTP+SSE if a handshake was turned down as such a server would.
	FallBack(opening *scenario.Exchange) bool
}

// Result is what came of a case.
type Result struct {
	Trace *scenario.Trace
	// Findings are as first seen. The campaign's report has them confirmed, under the same ids.
	Findings []*rule.Finding
	// Err says why the case could not be played in full.
	Err error
}

// Repeatable says whether a case may be played again unasked: it called no tool that could do more the second time.
func Repeatable(trace *scenario.Trace) bool {
	return trace.World.Clean || !slices.ContainsFunc(trace.Exchanges, func(x *scenario.Exchange) bool {
		hints := jsonvalue.Object(trace.Server.Tool(x.Tool), "annotations")
		return x.Tool != "" && !jsonvalue.True(hints, "readOnlyHint") && !jsonvalue.True(hints, "idempotentHint")
	})
}

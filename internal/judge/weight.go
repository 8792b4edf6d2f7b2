package judge

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// A round keeps its traces until the sources have learned from them, and triage the best of each suspect.
// Once judged, a heavy one keeps only this much.
const (
	heavyTrace   = 1 << 20
	keptMessages = 100
	keptText     = 4096
	keptNodes    = 2000
)

// keptEvidence is far more than Steady leaves, so that a secret is still whole when it is redacted.
const keptEvidence = 64 << 10

// Lighten cuts a judged trace down, if the server made it heavy.
func Lighten(trace *scenario.Trace) {
	weight := 0
	for _, m := range trace.Received {
		weight += 16 * len(m.Raw)
	}
	if weight < heavyTrace {
		return
	}
	for _, m := range trace.Received {
		nodes := keptNodes
		m.Raw, m.Value, m.Members = nil, prune(m.Value, &nodes), nil
	}
	trace.Received = slices.Clone(trace.Received[:min(len(trace.Received), keptMessages)])
	for _, x := range trace.Exchanges {
		x.Extra = nil
		if x.HTTP != nil {
			x.HTTP.Body, x.HTTP.Events = nil, nil
		}
	}
}

// prune copies the start of a value. An object keeps its scalars while it has few members, so that isError survives.
func prune(value any, nodes *int) any {
	*nodes--
	switch v := value.(type) {
	case string:
		if len(v) > keptText {
			return jsonvalue.Clip(v, keptText)
		}
	case []any:
		items := []any{}
		for i := 0; i < len(v) && *nodes > 0; i++ {
			items = append(items, prune(v[i], nodes))
		}
		return items
	case map[string]any:
		members := map[string]any{}
		for _, key := range jsonvalue.Keys(v) {
			if *nodes > -keptNodes && (*nodes > 0 || len(v) < 16) {
				members[key] = prune(v[key], nodes)
			}
		}
		return members
	}
	return value
}

package check

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// PlainToken says whether a token can be expected back unchanged, whatever language the server is in.
func PlainToken(token any) bool {
	if text, isText := token.(string); isText {
		return len(text) < 256 && !strings.ContainsFunc(text, func(r rune) bool { return r > '~' })
	}
	return jsonvalue.Type(token) == "integer" && !UnsafeInteger(token)
}

func ProgressToken(m *scenario.Message) any { return m.Get("params", "_meta", "progressToken") }

// WatchedCall returns the request of this trace that a progress notification is sure to be about, or nil.
func WatchedCall(trace *scenario.Trace, m *scenario.Message) *scenario.Exchange {
	x := m.Concerns
	if x == nil || !x.Sound() || !slices.Contains(trace.Exchanges, x) {
		return nil
	}
	for _, y := range trace.Exchanges {
		if y != x && y.Sent != nil && jsonvalue.Equal(ProgressToken(y.Sent), ProgressToken(x.Sent)) &&
			(y.Reply == nil || y.Reply.Order > x.After || protocol.KindOf(trace.Revision, y) == protocol.CreatedTask) {
			return nil
		}
	}
	return x
}

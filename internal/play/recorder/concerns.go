package recorder

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// progressTokens finds the last request that carried a token. Two generations bound the memory.
type progressTokens struct{ recent, former map[string]*scenario.Exchange }

func (t *progressTokens) note(x *scenario.Exchange) {
	if !x.Sent.Has("params", "_meta", "progressToken") {
		return
	}
	if t.recent == nil || len(t.recent) == remembered {
		t.former, t.recent = t.recent, map[string]*scenario.Exchange{}
	}
	t.recent[jsonrpc.Key(x.Sent.Get("params", "_meta", "progressToken"))] = x
}

// concerned returns the request whose progress token or id a notification quotes, or nil.
func (r *Recorder) concerned(m *scenario.Message) *scenario.Exchange {
	if m.Method == "notifications/progress" {
		key := jsonrpc.Key(m.Get("params", "progressToken"))
		if x := r.tokens.recent[key]; x != nil {
			return x
		}
		return r.tokens.former[key]
	}
	if m.Method == "notifications/cancelled" {
		return r.Request(m.Get("params", "requestId"))
	}
	if id := m.Get("params", "_meta", protocol.MetaSubscriptionID); id != nil {
		if x := r.Request(id); x != nil && x.Method == "subscriptions/listen" {
			return x
		}
	}
	return nil
}

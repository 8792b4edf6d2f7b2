package proxy

import (
	"crypto/rand"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxPages = 1000

// relist takes a response that is not for the client, and says whether it did.
//
// From 2026-07-28 a tool's definition says which arguments travel as headers too. A client on stdio sends no
// headers, and may call from a list that it has cached. When the server turns such a call away, the adapter
// does what falls to a client on HTTP: it lists the tools, and sends the call once more.
func (r *remote) relist(m *scenario.Message) bool {
	key := jsonrpc.Key(m.ID)
	s := r.awaited[key]
	switch code, _ := m.Code(); {
	case s == nil || m.Kind != scenario.ResponseKind:
		return false
	case s.listingFor != nil:
		delete(r.awaited, key)
		r.known.learn(s.sent, m)
		if cursor := m.Get("result", "nextCursor"); cursor != nil && s.listingFor.pages < maxPages {
			r.listPage(s.listingFor, cursor)
		} else {
			r.callAgain(s.listingFor)
		}
	case code == jsonrpc.HeaderMismatch && r.streamable && s.sent.Method == "tools/call" && s.pages == 0:
		r.awaited[key] = &stream{sent: s.sent, retry: defaultRetry}
		r.listPage(r.awaited[key], jsonvalue.Remove)
	default:
		return false
	}
	return true
}

func (r *remote) listPage(call *stream, cursor any) {
	call.pages++
	request := jsonvalue.With(call.sent.Value, []string{"params"}, scenario.Object{"_meta": call.sent.Get("params", "_meta")})
	for pointer, value := range map[string]any{"/id": rand.Text(), "/method": "tools/list", "/params/cursor": cursor, "/params/_meta/progressToken": jsonvalue.Remove} {
		request = jsonvalue.With(request, jsonvalue.Path(pointer), value)
	}
	r.post(&stream{sent: jsonrpc.Parse(jsonvalue.Encode(request)), retry: defaultRetry, listingFor: call})
}

func (r *remote) callAgain(call *stream) {
	if cancelled := r.awaited[jsonrpc.Key(call.sent.ID)] != call; !cancelled {
		r.post(call)
	}
}

package fault

import (
	"bytes"
	"fmt"
	"math"
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func (r *Response) frame() []byte {
	if r.Reply.Raw == nil {
		return jsonvalue.Encode(r.Reply.Value)
	}
	return bytes.TrimSpace(r.Reply.Raw)
}

func replaced(message any, detail string) *Effect {
	return &Effect{Frames: [][]byte{jsonvalue.Encode(message)}, Detail: detail}
}

// deliveryKinds change when or whether a response arrives, or its envelope.
var deliveryKinds = []*Kind{
	{Name: "latency", Summary: "deliver the response late", Params: []Param{seconds("seconds", "5")},
		apply: func(f *Fault, r *Response) *Effect {
			delay := f.duration("seconds")
			return &Effect{Frames: [][]byte{r.frame()}, Delay: delay, Intact: true, Detail: "held for " + delay.String()}
		}},
	{Name: "timeout", Summary: "never deliver it; over HTTP, end the response after seconds, unless 0", Params: []Param{seconds("seconds", "0")},
		apply: func(f *Fault, _ *Response) *Effect { return &Effect{Delay: f.duration("seconds"), Detail: "withheld"} }},
	{Name: "error", Summary: "replace it with a JSON-RPC error",
		Params: []Param{integer("code", "-32603", math.MinInt32, math.MaxInt32), {Name: "message", Default: "injected fault"}},
		apply: func(f *Fault, r *Response) *Effect {
			return replaced(jsonrpc.NewError(r.Reply.ID, f.integer("code"), f.values["message"]), "replaced by error "+f.values["code"])
		}},
	{Name: "malformed", Summary: `send a frame that stops after "result":`,
		apply: func(_ *Fault, r *Response) *Effect {
			return &Effect{Frames: [][]byte{fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":`, jsonvalue.Text(r.Reply.ID))}, Detail: "not JSON"}
		}},
	{Name: "duplicate", Summary: "deliver it twice",
		apply: func(_ *Fault, r *Response) *Effect {
			return &Effect{Frames: [][]byte{r.frame(), r.frame()}, Intact: true, Detail: "sent twice"}
		}},
	{Name: "reorder", Summary: "hold it until the next response has passed, for at most seconds", Params: []Param{seconds("seconds", "2")},
		apply: func(f *Fault, r *Response) *Effect {
			return &Effect{Frames: [][]byte{r.frame()}, Delay: f.duration("seconds"), Yield: true, Intact: true, Detail: "held for the next response"}
		}},
	{Name: "wrong_id", Summary: "deliver it under an id that no request has",
		apply: func(_ *Fault, r *Response) *Effect {
			var id any = math.MaxInt32 - r.random.IntN(1_000_000)
			if text, isText := r.Reply.ID.(string); isText {
				id = text + "-wrong"
			}
			return replaced(jsonvalue.With(r.Reply.Value, []string{"id"}, id), "sent with id "+jsonvalue.Text(id))
		}},
	{Name: "disconnect", Summary: "end the connection in the middle of it",
		apply: func(_ *Fault, r *Response) *Effect {
			frame := r.frame()
			return &Effect{Frames: [][]byte{frame[:len(frame)/2]}, Cut: true, Detail: fmt.Sprintf("cut after %d of %d bytes", len(frame)/2, len(frame))}
		}},
}

// statusKinds stand for a gateway that turns the request away.
var statusKinds = []*Kind{
	{Name: "rate_limit", Summary: "answer HTTP 429 with Retry-After", Params: []Param{integer("retry_after", "1", 0, 86400)},
		refuse: func(f *Fault) *Effect {
			return &Effect{Status: http.StatusTooManyRequests, RetryAfter: f.values["retry_after"], Detail: "HTTP 429"}
		}},
	{Name: "http_status", Summary: "answer with an HTTP error status", Params: []Param{integer("code", "503", 400, 599)},
		refuse: func(f *Fault) *Effect { return &Effect{Status: f.integer("code"), Detail: "HTTP " + f.values["code"]} }},
	{Name: "session_expired", Summary: "answer HTTP 404, to all later requests of that session too",
		refuse: func(*Fault) *Effect {
			return &Effect{Status: http.StatusNotFound, ExpireSession: true, Detail: "HTTP 404"}
		}},
}

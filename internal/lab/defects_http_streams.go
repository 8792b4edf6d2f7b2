package lab

import (
	"bytes"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/wire/eventstream"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// headStart lets a message on the GET stream arrive before the response, which travels on another connection.
const headStart = 20 * time.Millisecond

var streamNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^id: \d+-`) })

func isPriming(event []byte) bool { return bytes.HasSuffix(event, []byte("\ndata: \n\n")) }

// droppingEvents leaves some events out of the streams that answer tools/list.
func droppingEvents(drop func(event []byte) bool) func(*Server, http.Handler) http.Handler {
	return when(byMethod("tools/list"), func(v *visit) {
		v.onWrite(func(event []byte) []byte {
			if drop(event) {
				return nil
			}
			return event
		})
	})
}

// closeEarly keeps only the id of each event of tools/list, as an earlier one, so that the client must resume.
func closeEarly(v *visit) {
	v.onWrite(func(event []byte) []byte {
		if prefix := streamNumber().Find(event); prefix != nil {
			return []byte(string(prefix) + "0\ndata: \n\n")
		}
		return event
	})
}

// onListing makes an Intercept hook that runs before each tools/list.
func onListing(act func(c *Call)) func(*Call) bool {
	return func(c *Call) bool {
		if c.Message.Method == "tools/list" && c.Message.HasID {
			act(c)
		}
		return false
	}
}

func progressOf(token any) object {
	return jsonrpc.NewNotification("notifications/progress", object{"progressToken": token, "progress": 1})
}

func pushEarly(c *Call, frame []byte) {
	c.session.push(frame)
	time.Sleep(headStart)
}

// crossProgress reports each listing's progress on the stream of the next.
func crossProgress(s *Server) {
	var mu sync.Mutex
	var previous any
	list := s.handlers["tools/list"]
	s.handlers["tools/list"] = func(c *Call) (object, *failure) {
		mu.Lock()
		defer mu.Unlock()
		if previous != nil {
			c.Send(progressOf(previous))
		}
		previous = c.Message.Get("params", "_meta", "progressToken")
		return list(c)
	}
}

// replayEverything answers any resuming with the last event of the newest stream.
func replayEverything() func(*visit) {
	var mu sync.Mutex
	var last []byte
	return func(v *visit) {
		if withHeader(protocol.HeaderLastEvent)(v) {
			mu.Lock()
			defer mu.Unlock()
			v.next = nil
			beginEvents(v.w)
			_, _ = v.w.Write(last)
		} else if v.m.Method == "tools/list" {
			v.onWrite(func(event []byte) []byte {
				mu.Lock()
				defer mu.Unlock()
				last = event
				return event
			})
		}
	}
}

func httpStreamDefects() []*Defect {
	return []*Defect{
		{Name: "stream-without-response", Rule: "http.sse-has-response", Wrap: when(byMethod("prompts/list"), func(v *visit) {
			v.next = nil
			beginEvents(v.w)
		})},
		{Name: "stream-left-open", Rule: "http.sse-ends-after-response", Wrap: when(byMethod("tools/list"), func(v *visit) {
			v.pass()
			if scenario.MediaType(v.w.Header()) == eventstream.MediaType {
				<-v.r.Context().Done()
			}
		})},
		{Name: "stream-buffered", Rule: "http.sse-no-buffering-header", Wrap: inFront(func(v *visit) {
			v.onHead(func(status int, header http.Header) int {
				header.Del("X-Accel-Buffering")
				return status
			})
		})},
		{Name: "stream-not-primed", Rule: "http.sse-priming-event", Wrap: droppingEvents(isPriming)},
		{Name: "stream-closed-early", Rule: "http.sse-no-early-close", Wrap: when(byMethod("tools/list"), closeEarly)},
		{Name: "stream-closed-without-retry", Rule: "http.sse-retry-before-close", Wrap: when(byMethod("tools/list"), closeEarly)},
		{Name: "event-ids-per-stream", Rule: "http.event-id-unique", Wrap: inFront(func(v *visit) {
			v.onWrite(func(event []byte) []byte { return streamNumber().ReplaceAll(event, []byte("id: ")) })
		})},
		{Name: "replay-across-streams", Rule: "http.replay-same-stream", Wrap: stateful(replayEverything)},
		{Name: "progress-on-next-stream", Rule: "http.sse-notifications-related", Revision: protocol.Nov2025, Setup: crossProgress},
		{Name: "change-notice-on-any-stream", Rule: "http.sse-notifications-related", Revision: protocol.Jul2026,
			Intercept: onListing(func(c *Call) { c.Send(jsonrpc.NewNotification("notifications/tools/list_changed", nil)) })},
		{Name: "progress-on-get-stream", Rule: "http.get-messages-unrelated", Intercept: onListing(func(c *Call) {
			if token := c.Message.Get("params", "_meta", "progressToken"); token != nil {
				pushEarly(c, jsonvalue.Encode(progressOf(token)))
			}
		})},
		{Name: "response-on-get-stream", Rule: "http.get-no-responses", Intercept: onListing(func(c *Call) { c.Write = c.session.push })},
		{Name: "response-on-all-streams", Rule: "http.no-broadcast", Intercept: onListing(func(c *Call) {
			write := c.Write
			c.Write = func(frame []byte) {
				pushEarly(c, frame)
				write(frame)
			}
		})},
	}
}

package lab

import (
	"context"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	progressMethod = "notifications/progress"
	cancelMethod   = "notifications/cancelled"
	progressSteps  = 5
)

// running holds the calls that a notifications/cancelled can end.
type running struct{ cancels sync.Map }

type callKey struct {
	session *session
	id      string
}

// track returns a context that ends when the client cancels the call, and the function that forgets it.
func (r *running) track(c *Call) (context.Context, func()) {
	ctx, cancel := context.WithCancel(c.Context)
	key := callKey{c.session, jsonrpc.Key(c.Message.ID)}
	r.cancels.Store(key, cancel)
	return ctx, func() {
		r.cancels.Delete(key)
		cancel()
	}
}

func (r *running) cancel(c *Call) (object, *failure) {
	if cancel, found := r.cancels.Load(callKey{c.session, jsonrpc.Key(c.Message.Get("params", "requestId"))}); found {
		cancel.(context.CancelFunc)()
	}
	return nil, nil
}

func addProgress(s *Server) {
	s.handlers[cancelMethod] = s.running.cancel
	s.tools = append(s.tools, &tool{name: "reindex", description: "Index the notes anew, and report progress.", waits: true, run: reindex,
		input: schemaOf(`{"type":"object","properties":{"duration_ms":{"type":"integer","minimum":0,"maximum":200}}}`)})
}

func (c *Call) progressToken() any { return c.Message.Get("params", "_meta", "progressToken") }

func progressNotice(token any, done int) object {
	return jsonrpc.NewNotification(progressMethod, object{"progressToken": token, "progress": done, "total": progressSteps})
}

// reindex takes its time only for a client that watches, so that fuzzing it costs nothing.
func reindex(c *Call, arguments object) (object, *failure) {
	token := c.progressToken()
	duration, _ := jsonvalue.Int(arguments, "duration_ms")
	ctx, forget := c.Server.running.track(c)
	defer forget()
	for done := 1; token != nil && done <= progressSteps; done++ {
		c.Send(progressNotice(token, done))
		select {
		case <-time.After(time.Duration(duration) * time.Millisecond / progressSteps):
		case <-ctx.Done():
			return nil, nil
		}
	}
	return textResult("Indexed."), nil
}

package lab

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// onCall makes an Intercept hook for the calls of one tool.
func onCall(name string, intercept func(c *Call) bool) func(*Call) bool {
	return func(c *Call) bool {
		return c.Message.Method == "tools/call" && c.Message.HasID && c.Message.Text("params", "name") == name && intercept(c)
	}
}

func survivalDefects() []*Defect {
	var echoes atomic.Int64
	var poisoned atomic.Bool
	return []*Defect{
		{Name: "null-arguments-crash", Rule: "crash.process-exit", Cases: smallRun, Intercept: onCall("echo", func(c *Call) bool {
			if c.Message.Has("params", "arguments") && c.Message.Get("params", "arguments") == nil {
				panic("assignment to entry in nil map")
			}
			return false
		})},
		{Name: "thirtieth-call-crash", Rule: "crash.process-exit", Smallest: []string{`29 times: echo {"text":""}`, `echo {"text":""}`}, Intercept: onCall("echo", func(*Call) bool {
			if echoes.Add(1) == 30 {
				panic("the pool of connections is exhausted")
			}
			return false
		})},
		{Name: "malformed-line-exit", Rule: "crash.process-exit", Cases: smallRun, Intercept: func(c *Call) bool {
			if validity, flaw := jsonrpc.Grade(c.Message); validity >= scenario.InvalidRequest {
				c.Server.process.Exit(1, "cannot read the message: "+flaw)
			}
			return false
		}},
		{Name: "tool-never-returns", Rule: "hang.request-timeout", Intercept: onCall("count_words", func(*Call) bool { return true })},
		{Name: "tool-takes-eight-seconds", Rule: "resource-usage.slow-call", Intercept: onCall("count_words", func(c *Call) bool {
			pause(c.Context, 8*time.Second)
			return false
		})},
		{Name: "tool-blocks-server", Rule: "hang.request-timeout", Intercept: onCall("echo", func(c *Call) bool {
			pause(c.Context, time.Hour)
			return true
		})},
		{Name: "cancellation-blocks-server", Rule: "liveness.probe-failed", Cases: smallRun, Intercept: func(c *Call) bool {
			if c.Message.Method == "notifications/cancelled" {
				pause(c.Context, time.Hour)
			}
			return false
		}},
		{Name: "bad-message-empties-tools", Rule: "state-consistency.baseline-changed", Cases: smallRun,
			Intercept: func(c *Call) bool {
				if c.Message.Method == "tools/list" && c.Message.Has("params") && c.Message.Get("params") == nil {
					poisoned.Store(true)
				}
				return false
			},
			Tamper: onResult("tools/list", func(result object) {
				if poisoned.Load() {
					result["tools"] = jsonvalue.Array(result, "tools")[:0]
				}
			})},
	}
}

// pause holds up its caller, unless the server ends first.
func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

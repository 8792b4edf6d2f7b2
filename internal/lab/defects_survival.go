package lab

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// onCall makes an Intercept hook for the calls of one tool.
func onCall(name string, intercept func(c *Call) bool) func(*Call) bool {
	return func(c *Call) bool {
		return c.Message.Method == "tools/call" && c.Message.HasID && c.Message.Text("params", "name") == name && intercept(c)
	}
}

func init() {
	var echoes atomic.Int64
	var poisoned atomic.Bool
	register(
		&Defect{Name: "null-arguments-crash", Rule: "crash.process-exit", Intercept: onCall("echo", func(c *Call) bool {
			if c.Message.Has("params", "arguments") && c.Message.Get("params", "arguments") == nil {
				panic("assignment to entry in nil map")
			}
			return false
		})},
		&Defect{Name: "thirtieth-call-crash", Rule: "crash.process-exit", Smallest: []string{`29 times: echo {"text":""}`, `echo {"text":""}`}, Intercept: onCall("echo", func(*Call) bool {
			if echoes.Add(1) == 30 {
				panic("the pool of connections is exhausted")
			}
			return false
		})},
		&Defect{Name: "malformed-line-exit", Rule: "crash.process-exit", Intercept: func(c *Call) bool {
			if validity, flaw := jsonrpc.Grade(c.Message); validity >= scenario.InvalidRequest {
				fmt.Fprintln(os.Stderr, "cannot read the message:", flaw)
				os.Exit(1)
			}
			return false
		}},
		&Defect{Name: "tool-never-returns", Rule: "hang.request-timeout", Stalls: true, Intercept: onCall("count_words", func(*Call) bool { return true })},
		&Defect{Name: "tool-blocks-server", Rule: "hang.request-timeout", Stalls: true, Intercept: onCall("echo", func(c *Call) bool {
			block(c)
			return true
		})},
		&Defect{Name: "cancellation-blocks-server", Rule: "liveness.probe-failed", Stalls: true, Intercept: func(c *Call) bool {
			if c.Message.Method == "notifications/cancelled" {
				block(c)
			}
			return false
		}},
		&Defect{Name: "bad-message-empties-tools", Rule: "state-consistency.baseline-changed",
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
	)
}

// block holds the read loop. Without a timer, Go may see a deadlock and end the process instead.
func block(c *Call) {
	select {
	case <-c.Context.Done():
	case <-time.After(time.Hour):
	}
}

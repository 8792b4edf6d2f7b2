package lab

import (
	"fmt"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Defects of progress, cancellation and subscriptions.

// setParam makes a Tamper hook that sets one place in the params of the server's own messages of a method.
func setParam(method, pointer string, value any) func(*Call, object) {
	return func(_ *Call, message object) {
		if message["method"] == method {
			message["params"] = jsonvalue.With(message["params"], jsonvalue.Path(pointer), value)
		}
	}
}

// ahead makes an Intercept hook that acts on the messages of a method before they are handled as usual.
func ahead(method string, act func(c *Call)) func(*Call) bool {
	return func(c *Call) bool {
		if c.Message.Method == method {
			act(c)
		}
		return false
	}
}

// runningAs makes a Setup hook that replaces what a tool does.
func runningAs(name string, run func(c *Call) (object, *failure)) func(*Server) {
	return func(s *Server) {
		s.tool(name).run = func(c *Call, _ object) (object, *failure) { return run(c) }
	}
}

func cancelNotice(id any) object {
	return jsonrpc.NewNotification(cancelMethod, object{"requestId": id})
}

// deafToCancellation makes reindex report these steps, and its result, after the next ping has been
// answered. So it outlasts a cancellation however slow the machine is.
func deafToCancellation(steps ...int) func(*Server) {
	return func(s *Server) {
		var held atomic.Pointer[Call]
		runningAs("reindex", func(c *Call) (object, *failure) {
			if c.progressToken() == nil {
				return textResult("Indexed."), nil
			}
			held.Store(c)
			c.Send(progressNotice(c.progressToken(), 1))
			return nil, nil
		})(s)
		s.handlers["ping"] = func(ping *Call) (object, *failure) {
			ping.Reply(object{})
			if c := held.Swap(nil); c != nil {
				for _, done := range steps {
					c.Send(progressNotice(c.progressToken(), done))
				}
				c.Reply(textResult("Indexed."))
			}
			return nil, nil
		}
	}
}

func cancelCallersRequest(c *Call) (object, *failure) {
	c.Send(cancelNotice(c.Message.ID))
	return toolError("The index is busy."), nil
}

// afterAcknowledging makes a Setup hook after which a subscription is acknowledged, and then ended in this way.
func afterAcknowledging(end handler) func(*Server) {
	return func(s *Server) {
		s.handlers[listenMethod] = func(c *Call) (object, *failure) {
			c.Send(c.subscriptionNotice(acknowledgedMethod, object{"notifications": c.grantedFilter()}))
			return end(c)
		}
	}
}

// notifyingSubscribers makes a Setup hook after which each subscription gets one notification.
func notifyingSubscribers(method string, params object) func(*Server) {
	return afterAcknowledging(func(c *Call) (object, *failure) {
		ctx, forget := c.Server.running.track(c)
		defer forget()
		c.Send(c.subscriptionNotice(method, jsonvalue.Object(jsonvalue.Clone(params))))
		<-ctx.Done()
		return nil, nil
	})
}

func progressDefects() []*Defect {
	const withdrawnID, toolsChanged = "lab-withdrawn", "notifications/tools/list_changed"
	return []*Defect{
		{Name: "progress-token-invented", Rule: "progress.token-from-active-request", Tamper: setParam(progressMethod, "/progressToken", "job-1")},
		{Name: "progress-stands-still", Rule: "progress.increases", Tamper: setParam(progressMethod, "/progress", 1)},
		{Name: "progress-as-text", Rule: "progress.notification-shape", Tamper: setParam(progressMethod, "/total", "five")},
		{Name: "progress-after-result", Rule: "progress.stops-after-completion", Transport: transport.Stdio, Setup: func(s *Server) {
			s.tool("reindex").waits = false
			runningAs("reindex", func(c *Call) (object, *failure) {
				c.Reply(textResult("Indexed."))
				if c.progressToken() != nil {
					c.Send(progressNotice(c.progressToken(), progressSteps))
				}
				return nil, nil
			})(s)
		}},
		{Name: "own-progress-token-is-object", Rule: "progress.server-token-valid", Tamper: setParam(sampleMethod, "/_meta/progressToken", object{})},
		{Name: "own-progress-token-shared", Rule: "progress.server-token-valid", Tamper: setParam(sampleMethod, "/_meta/progressToken", "sampling")},
		{Name: "task-progress-under-new-token", Rule: "progress.task-keeps-token", Tamper: setParam(progressMethod, "/progressToken", "task-1")},
		{Name: "progress-after-task-ended", Rule: "progress.task-stops-at-terminal", Setup: func(s *Server) {
			s.handlers["tasks/cancel"] = onTask(func(c *Call, t *labTask) (object, *failure) {
				if t.token != nil {
					c.Send(t.progress(progressSteps))
				}
				return cancelTask(c, t)
			})
		}},

		{Name: "late-cancellation-crash", Rule: "cancellation.race-tolerated", Transport: transport.Stdio, Setup: func(s *Server) {
			s.handlers[cancelMethod] = func(c *Call) (object, *failure) {
				if _, found := s.running.cancels.Load(callKey{c.session, jsonrpc.Key(c.Message.Get("params", "requestId"))}); !found {
					panic("no request is running under that id")
				}
				return s.running.cancel(c)
			}
		}},
		{Name: "malformed-cancellation-answered", Rule: "cancellation.invalid-ignored", Intercept: ahead(cancelMethod, func(c *Call) {
			if !jsonrpc.PlainID(c.Message.Get("params", "requestId")) {
				c.Fail(invalidParams("The requestId is no id"))
			}
		})},
		{Name: "cancelled-call-answered", Rule: "cancellation.no-response", Transport: transport.Stdio, Setup: deafToCancellation()},
		{Name: "cancelled-work-goes-on", Rule: "cancellation.work-stops", Transport: transport.Stdio, Setup: deafToCancellation(2, 3, 4, 5)},
		{Name: "cancels-clients-request", Rule: "cancellation.own-requests-only", Setup: runningAs("reindex", cancelCallersRequest)},
		{Name: "cancels-a-call", Rule: "cancellation.server-only-for-listen", Setup: runningAs("reindex", cancelCallersRequest)},
		{Name: "late-answer-crash", Rule: "cancellation.late-response-ignored", Transport: transport.Stdio,
			Setup: func(s *Server) {
				s.tool("suggest_title").waits = false
				runningAs("suggest_title", func(c *Call) (object, *failure) {
					c.Send(jsonrpc.NewRequest(withdrawnID, sampleMethod, samplingParams("a note")))
					c.Send(cancelNotice(withdrawnID))
					return toolError("The model took too long."), nil
				})(s)
			},
			Intercept: ahead("", func(c *Call) {
				if c.Message.ID == withdrawnID {
					panic("a response came that nothing waits for")
				}
			})},
		{Name: "task-cancelled-by-notification", Rule: "cancellation.not-for-tasks", Setup: samplingAsTask(func(c *Call, requestID any) {
			c.Send(cancelNotice(requestID))
		})},
		{Name: "subscription-dropped", Rule: "cancellation.listen-teardown-notice", Transport: transport.Streamable,
			Setup: afterAcknowledging(func(*Call) (object, *failure) { return nil, nil })},

		{Name: "listen-not-implemented", Rule: "subscriptions.pattern-supported", Setup: func(s *Server) {
			delete(s.handlers, listenMethod)
			s.declare(func(_ string, capabilities object) { capabilities["tools"] = object{"listChanged": true} })
		}},
		{Name: "change-before-acknowledgment", Rule: "subscriptions.ack-first", Intercept: ahead(listenMethod, func(c *Call) {
			c.Send(c.subscriptionNotice(toolsChanged, object{}))
		})},
		{Name: "acknowledgment-without-filter", Rule: "subscriptions.ack-shape", Tamper: setParam(acknowledgedMethod, "/notifications", jsonvalue.Remove)},
		{Name: "subscription-id-as-text", Rule: "subscriptions.id-tagged", Transport: transport.Stdio, Tamper: func(c *Call, message object) {
			if meta := jsonvalue.Object(message, "params", "_meta"); meta[protocol.MetaSubscriptionID] != nil {
				meta[protocol.MetaSubscriptionID] = fmt.Sprint(c.Message.ID)
			}
		}},
		{Name: "filter-ignored", Rule: "subscriptions.filter-respected", Setup: notifyingSubscribers(toolsChanged, object{})},
		{Name: "subscription-ends-without-result", Rule: "subscriptions.graceful-result", Transport: transport.Stdio, Setup: afterAcknowledging(func(c *Call) (object, *failure) {
			c.Send(cancelNotice(c.Message.ID))
			return nil, nil
		})},
		{Name: "listen-result-untagged", Rule: "subscriptions.result-tagged", Setup: afterAcknowledging(empty)},
	}
}

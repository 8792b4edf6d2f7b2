package lab

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
)

// Variant is a correct server with fewer or more features than the usual one.
type Variant func(*Server)

// Bare offers nothing beyond the handshake and ping.
func Bare(s *Server) {
	s.keepOnly(object{})
	s.tools = nil
}

// Plain has one tool that only reads, one resource and one prompt. It declares logging, and never logs.
func Plain(s *Server) {
	s.keepOnly(object{"tools": object{}, "resources": object{}, "prompts": object{}, "logging": object{}},
		"tools/list", "tools/call", "resources/list", "resources/read", "prompts/list", "prompts/get", "logging/setLevel")
	s.tools = []*tool{s.tool("echo")}
}

// keepOnly leaves a server these capabilities and methods, beside those that all have.
func (s *Server) keepOnly(capabilities object, methods ...string) {
	methods = append(methods, "initialize", "server/discover", "ping")
	maps.DeleteFunc(s.handlers, func(method string, _ handler) bool { return !slices.Contains(methods, method) })
	s.capabilities = func(string) object { return capabilities }
}

// Rich also does what few servers do, so that the rules on it can pass.
func Rich(s *Server) {
	addMedia(s)
	addChangingLists(s)
	addRareQuestions(s)
	declaring("/extensions/com.example~1streams", object{})(s)
	s.tool("reindex").input = schemaOf(`{"type":"object","properties":{"duration_ms":{"type":"integer","minimum":0,"maximum":1000}}}`)
	s.tool("echo").extra = viewAt(readmeURI)
	runningAs("write_report", func(*Call) (object, *failure) { return toolError("The printer is out of paper."), nil })(s)
}

// Polled closes the stream of each tools/list before its response, as 2025-11-25 allows, so that the client resumes it.
func Polled(s *Server) {
	s.defects = append(s.defects, &Defect{Wrap: when(byMethod("tools/list"), func(v *visit) {
		v.onWrite(func(event []byte) []byte {
			if isPriming(event) {
				return event
			}
			return []byte("retry: 10\n\n")
		})
	})})
}

func viewAt(uri string) object { return object{"_meta": object{"ui": object{"resourceUri": uri}}} }

func newTool(name, description string, run func(c *Call) (object, *failure)) *tool {
	return &tool{name: name, description: description, input: object{"type": "object"}, waits: true,
		run: func(c *Call, _ object) (object, *failure) { return run(c) }}
}

func addMedia(s *Server) {
	blocks := func(c *Call) []any {
		all := []any{
			object{"type": "image", "mimeType": "image/png", "data": "AA==", "annotations": object{"priority": 0.5}},
			object{"type": "resource", "resource": object{"uri": readmeURI, "mimeType": "image/png", "blob": "AA=="}},
		}
		if c.Revision >= protocol.Mar2025 {
			all = append(all, object{"type": "audio", "mimeType": "audio/wav", "data": "AA=="})
		}
		return all
	}
	s.tools = slices.Insert(s.tools, 0, newTool("draw", "Draw the notes, and log it.", func(c *Call) (object, *failure) {
		if !protocol.Modern(c.Revision) || c.Message.Text("params", "_meta", protocol.MetaLogLevel) == "debug" {
			c.Send(logNotice("error", "drawing"))
		}
		trace := object{"traceparent": "00-" + strings.Repeat("a", 32) + "-" + strings.Repeat("b", 16) + "-01"}
		return object{"content": blocks(c), "_meta": trace}, nil
	}))
	s.handlers["prompts/list"] = lister(protocol.Prompts, object{"name": "gallery"})
	s.handlers["prompts/get"] = func(c *Call) (object, *failure) {
		if c.Message.Text("params", "name") != "gallery" {
			return nil, invalidParams("Unknown prompt")
		}
		var messages []any
		for _, block := range blocks(c) {
			messages = append(messages, object{"role": "user", "content": block})
		}
		return object{"messages": messages}, nil
	}
}

// addChangingLists adds a tool that renames an item of each list, and tells whoever listens. A subscription to
// prompts alone is ended at once.
func addChangingLists(s *Server) {
	var edition atomic.Int64
	var subscriber atomic.Pointer[Call]
	lists := []protocol.Listing{protocol.Tools, protocol.Resources, protocol.Prompts}
	for _, l := range lists {
		declaring("/"+l.Capability+"/listChanged", true)(s)
		list := s.handlers[l.Method]
		s.handlers[l.Method] = func(c *Call) (object, *failure) {
			result, err := list(c)
			if err == nil && edition.Load() > 0 {
				listingAlso(l, func() string { return fmt.Sprint("edition-", edition.Load()) })(c, object{"result": result})
			}
			return result, err
		}
	}
	s.handlers[listenMethod] = func(c *Call) (object, *failure) {
		switch granted := len(c.grantedFilter()); granted {
		case 1:
			c.Send(c.subscriptionNotice(acknowledgedMethod, object{"notifications": c.grantedFilter()}))
			c.Send(cancelNotice(c.Message.ID))
			return object{"_meta": object{protocol.MetaSubscriptionID: c.Message.ID}}, nil
		case len(lists):
			subscriber.Store(c)
			defer subscriber.CompareAndSwap(c, nil)
		}
		return listen(c)
	}
	publish := newTool("publish", "Publish a new edition.", func(c *Call) (object, *failure) {
		edition.Add(1)
		for _, l := range lists {
			method, listening := "notifications/"+l.Capability+"/list_changed", subscriber.Load()
			if !protocol.Modern(c.Revision) {
				c.Send(jsonrpc.NewNotification(method, nil))
			} else if listening != nil {
				listening.Send(listening.subscriptionNotice(method, object{}))
			}
		}
		return textResult("Published."), nil
	})
	publish.annotations = object{"readOnlyHint": false, "destructiveHint": false}
	s.tools = slices.Insert(s.tools, 0, publish)
}

// addRareQuestions adds sampling with a history of tool use, as a task, and withdrawn; and a demand to sign in.
func addRareQuestions(s *Server) {
	var asked atomic.Int64
	runningAs("suggest_title", func(c *Call) (object, *failure) {
		params := samplingParams("a note")
		if c.Revision == protocol.Nov2025 {
			params["_meta"] = object{"progressToken": asked.Add(1)}
			params["messages"] = afterUseOfTool(`[{"type":"tool_result","toolUseId":"use-1","content":[]}]`)
		}
		if c.Revision == protocol.Nov2025 && answer.HostsTasks(c.clientCapabilities(), sampleMethod) {
			params["task"] = object{}
			c.Ask("tasks/result", object{"taskId": c.Ask(sampleMethod, params).Text("result", "task", "taskId")})
			return textResult("Titled."), nil
		}
		return c.consult(sampleMethod, params, func(object) object { return textResult("Titled.") })
	})(s)
	withdraw := newTool("hurry", "Try sampling, and give up at once.", func(c *Call) (object, *failure) {
		if !protocol.Modern(c.Revision) && c.clientCapabilities()["sampling"] != nil {
			id := fmt.Sprint("hurried-", asked.Add(1))
			c.Send(jsonrpc.NewRequest(id, sampleMethod, samplingParams("a note")))
			c.Send(cancelNotice(id))
		}
		return textResult("Gave up."), nil
	})
	demand := newTool("open_vault", "Ask the user to sign in first.", func(c *Call) (object, *failure) {
		if c.Revision != protocol.Nov2025 || !jsonvalue.Has(c.clientCapabilities(), "elicitation", "url") {
			return textResult("The vault is shut."), nil
		}
		page := object{"mode": "url", "message": "Sign in.", "url": "https://notes.example.invalid/vault", "elicitationId": "vault"}
		c.Fail(&failure{jsonrpc.URLElicitation, "Sign in first", object{"elicitations": []any{page}}})
		c.Send(jsonrpc.NewNotification("notifications/elicitation/complete", object{"elicitationId": page["elicitationId"]}))
		return nil, nil
	})
	s.tools = append(s.tools, withdraw, demand)
}

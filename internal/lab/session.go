package lab

import (
	"context"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// session is one client's connection, or its HTTP session.
type session struct {
	mu sync.Mutex
	// revision and client come from the handshake.
	revision string
	client   object
	asked    int
	awaiting map[string]chan *scenario.Message
	// push writes outside any request: to stdout, or to the GET stream if one is open.
	push func(frame []byte)
}

// Call is one message being handled.
type Call struct {
	Context  context.Context
	Server   *Server
	Message  *scenario.Message
	Revision string
	// Write sends a frame on the channel that the message came by.
	Write func(frame []byte)

	session *session
}

// failure is a JSON-RPC error.
type failure struct {
	code    int
	message string
	data    any
}

func invalidParams(message string) *failure {
	return &failure{code: jsonrpc.InvalidParams, message: message}
}

func (s *Server) newCall(ctx context.Context, session *session, m *scenario.Message, write func([]byte)) *Call {
	session.mu.Lock()
	defer session.mu.Unlock()
	c := &Call{Context: ctx, Server: s, Message: m, Revision: session.revision, Write: write, session: session}
	switch newest := s.revisions[len(s.revisions)-1]; {
	case c.Revision != "":
	case protocol.Modern(newest) && (m.Method != "initialize" || protocol.Modern(s.revisions[0])):
		c.Revision = newest
	default:
		c.Revision = s.newestLegacy()
	}
	return c
}

func (s *Server) newestLegacy() (newest string) {
	for _, revision := range s.revisions {
		if !protocol.Modern(revision) {
			newest = revision
		}
	}
	return newest
}

// Send writes a message, after the defects have had their way with it.
func (c *Call) Send(message object) {
	for _, defect := range c.Server.defects {
		if defect.Tamper != nil {
			message = jsonvalue.Object(jsonvalue.Clone(message))
			defect.Tamper(c, message)
		}
	}
	c.Write(jsonvalue.Encode(message))
}

// Fail answers with an error, under the message's id if that is readable.
func (c *Call) Fail(f *failure) {
	response := jsonrpc.NewError(nil, f.code, f.message)
	if jsonrpc.PlainID(c.Message.ID) {
		response["id"] = c.Message.ID
	} else if c.Revision >= protocol.Nov2025 {
		delete(response, "id")
	}
	if f.data != nil {
		jsonvalue.Object(response, "error")["data"] = f.data
	}
	c.Send(response)
}

// Reply answers with a result, and adds what the revision asks of every result.
func (c *Call) Reply(result object) {
	if protocol.Modern(c.Revision) {
		if result["resultType"] == nil {
			result["resultType"] = "complete"
		}
		result["_meta"] = jsonvalue.With(result["_meta"], []string{protocol.MetaServerInfo}, serverInfo())
	}
	c.Send(jsonrpc.NewResult(c.Message.ID, result))
}

// clientCapabilities are those of the request, or of the handshake.
func (c *Call) clientCapabilities() object {
	if protocol.Modern(c.Revision) {
		return jsonvalue.Object(c.Message.Params(), "_meta", protocol.MetaClientCapabilities)
	}
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	return c.session.client
}

// Ask sends a request to the client, and returns its response, or nil if the call ends first.
func (c *Call) Ask(method string, params object) *scenario.Message {
	response := make(chan *scenario.Message, 1)
	c.session.mu.Lock()
	if c.session.awaiting == nil {
		c.session.awaiting = map[string]chan *scenario.Message{}
	}
	c.session.asked++
	id := "lab-" + jsonvalue.Text(c.session.asked)
	c.session.awaiting[jsonrpc.Key(id)] = response
	c.session.mu.Unlock()
	c.Send(jsonrpc.NewRequest(id, method, params))
	select {
	case m := <-response:
		return m
	case <-c.Context.Done():
		return nil
	}
}

func (s *session) deliver(response *scenario.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if waiting := s.awaiting[jsonrpc.Key(response.ID)]; waiting != nil {
		delete(s.awaiting, jsonrpc.Key(response.ID))
		waiting <- response
	}
}

// mayWait says whether handling a message can block, so that it needs a goroutine of its own.
func (s *Server) mayWait(m *scenario.Message) bool {
	if m.Method == "tools/call" {
		t := s.tool(m.Text("params", "name"))
		return t != nil && t.waits
	}
	return m.Method == "subscriptions/listen" || m.Method == "tasks/result" || slices.ContainsFunc(m.Members, s.mayWait)
}

// handle deals with one frame, and returns when it has been answered.
func (c *Call) handle() {
	for _, defect := range c.Server.defects {
		if defect.Intercept != nil && defect.Intercept(c) {
			return
		}
	}
	m := c.Message
	validity, flaw := protocol.Grade(c.Revision, m)
	switch {
	case m.Kind == scenario.Batch && len(m.Members) > 0 && c.Revision == protocol.Mar2025:
		c.handleBatch()
	case validity == scenario.Unparsable:
		c.Fail(&failure{code: jsonrpc.ParseError, message: "Parse error"})
	case m.Kind == scenario.ResponseKind && (m.Has("result") || m.Has("error")):
		c.session.deliver(m)
	case m.Kind == scenario.NotificationKind && validity <= scenario.InvalidMCP:
		if handle := c.Server.handlers[m.Method]; handle != nil && validity == scenario.Valid {
			_, _ = handle(c)
		}
	case validity >= scenario.InvalidMCP:
		c.Fail(&failure{code: jsonrpc.InvalidRequest, message: "Invalid request: " + flaw})
	default:
		if result, err := c.dispatch(validity, flaw); err != nil {
			c.Fail(err)
		} else if result != nil {
			c.Reply(result)
		}
	}
}

func (c *Call) dispatch(validity scenario.Validity, flaw string) (object, *failure) {
	m := c.Message
	if version := m.Text("params", "_meta", protocol.MetaProtocolVersion); protocol.Modern(c.Revision) && (version != "" && version != c.Revision || m.Method == "initialize") {
		return nil, &failure{jsonrpc.UnsupportedVersion, "Unsupported protocol version",
			object{"supported": c.Server.revisions, "requested": version + m.Text("params", "protocolVersion")}}
	}
	method, handle := protocol.Find(c.Revision, m.Method), c.Server.handlers[m.Method]
	switch {
	case method == nil || handle == nil:
		return nil, &failure{code: jsonrpc.MethodNotFound, message: "Method not found"}
	case validity == scenario.InvalidParams:
		return nil, invalidParams("Invalid params: " + flaw)
	}
	return handle(c)
}

func (c *Call) handleBatch() {
	var responses []any
	for _, member := range c.Message.Members {
		inner := *c
		inner.Message, inner.Write = member, func(frame []byte) {
			if m := jsonrpc.Parse(frame); m.Kind == scenario.ResponseKind {
				responses = append(responses, m.Value)
			} else {
				c.Write(frame)
			}
		}
		inner.handle()
	}
	if responses != nil {
		c.Write(jsonvalue.Encode(responses))
	}
}

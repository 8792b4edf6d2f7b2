package protocol

import (
	"maps"
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Reserved keys of _meta, and the tasks extension.
const (
	MetaProtocolVersion    = "io.modelcontextprotocol/protocolVersion"
	MetaClientCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo         = "io.modelcontextprotocol/clientInfo"
	MetaLogLevel           = "io.modelcontextprotocol/logLevel"
	MetaServerInfo         = "io.modelcontextprotocol/serverInfo"
	MetaSubscriptionID     = "io.modelcontextprotocol/subscriptionId"
	MetaRelatedTask        = "io.modelcontextprotocol/related-task"
	TasksExtension         = "io.modelcontextprotocol/tasks"
)

// Absent begins every name that we make up for something that does not exist,
// so that rules and the guard can tell it from a real one.
const Absent = "shakedown-no-such-"

// ClientInfo is how we introduce ourselves. The version is fixed, so that releases send the same bytes.
func ClientInfo() scenario.Object { return scenario.Object{"name": "shakedown", "version": "1"} }

// DefaultCapabilities lets tools that sample or elicit finish. Roots are left out on purpose:
// some servers replace their allowed folders with them.
func DefaultCapabilities(revision string) scenario.Object {
	capabilities := scenario.Object{"sampling": scenario.Object{}}
	if revision >= Jun2025 {
		capabilities["elicitation"] = scenario.Object{}
	}
	return capabilities
}

// InitializeParams are the params of a correct initialize.
func InitializeParams(revision string, capabilities scenario.Object) scenario.Object {
	return scenario.Object{"protocolVersion": revision, "capabilities": capabilities, "clientInfo": ClientInfo()}
}

// WithMeta adds to a request's params what the revision demands. Keys already in _meta stay.
func WithMeta(revision string, capabilities, params scenario.Object) scenario.Object {
	if !Modern(revision) {
		return params
	}
	meta := scenario.Object{MetaProtocolVersion: revision, MetaClientCapabilities: capabilities}
	if given, ok := params["_meta"].(scenario.Object); ok {
		maps.Copy(meta, given)
	}
	out := make(scenario.Object, len(params)+1)
	maps.Copy(out, params)
	out["_meta"] = meta
	return out
}

// FenceRequest builds the cheapest request that a server must answer, if only with an error.
func FenceRequest(revision string, id any) scenario.Object {
	if Modern(revision) {
		return jsonrpc.NewRequest(id, "server/discover", WithMeta(revision, scenario.Object{}, nil))
	}
	return jsonrpc.NewRequest(id, "ping", nil)
}

// Grade judges a message that a client sends: its envelope, then its params.
func Grade(revision string, m *scenario.Message) (scenario.Validity, string) {
	if m.Kind == scenario.Batch && len(m.Members) > 0 {
		if revision != Mar2025 {
			return scenario.InvalidMCP, "it is a batch"
		}
		for _, member := range m.Members {
			if validity, flaw := Grade(revision, member); validity > scenario.InvalidParams {
				return scenario.InvalidMCP, "in one of its members, " + flaw
			}
		}
		return scenario.Valid, ""
	}
	validity, flaw := jsonrpc.Grade(m)
	method := Find(revision, m.Method)
	switch {
	case validity != scenario.Valid || m.Kind == scenario.ResponseKind:
		return validity, flaw
	case !method.ClientSends() && m.HasID && m.Method != "initialize":
		method = &Method{Params: request, Result: result}
	case !method.ClientSends():
		return validity, flaw
	case m.HasID != (method.Result != nil):
		return scenario.InvalidMCP, "it mistakes a request for a notification, or the reverse"
	}
	if problems := method.CheckParams(revision, m); len(problems) > 0 {
		return scenario.InvalidParams, "in its params, " + problems[0].String()
	}
	return scenario.Valid, ""
}

// RunsHandler says whether a method runs one of the server's own tools, resources or prompts.
func RunsHandler(method string) bool {
	return method == "tools/call" || method == "resources/read" || method == "prompts/get"
}

// FailsHandshake says whether a server that has agreed to the trace's revision answered a correct handshake with a bare HTTP 500.
func FailsHandshake(trace *scenario.Trace, x *scenario.Exchange) bool {
	bare500 := x.Status() == http.StatusInternalServerError && x.Reply == nil
	rightHandshake := x.Step.Opening && x.Sound()
	if !bare500 || !rightHandshake || trace.Server.Capabilities == nil {
		return false
	}
	if Modern(trace.Revision) {
		return x.Method == "server/discover" && x.Sent.Text("params", "_meta", MetaProtocolVersion) == trace.Revision
	}
	return x.Method == "initialize" && x.Sent.Text("params", "protocolVersion") == trace.Revision
}

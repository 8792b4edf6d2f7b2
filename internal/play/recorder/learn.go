package recorder

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// learn keeps the trace's picture of the server up to date. The picture is shared, so it is copied to change.
func (r *Recorder) learn(x *scenario.Exchange) {
	result, trace := x.Result(), r.Trace
	if result == nil {
		return
	}
	server := *trace.Server
	switch x.Method {
	case "initialize":
		if trace.Client != nil {
			return // a second initialize is undefined, and changes nothing for us
		}
		trace.Client = jsonvalue.Object(x.Sent.Params(), "capabilities")
		if agreed := jsonvalue.String(result, "protocolVersion"); protocol.Known(agreed) && !protocol.Modern(agreed) {
			trace.Revision = agreed
		}
		describe(&server, result, jsonvalue.Object(result, "serverInfo"))
	case "server/discover":
		if server.Capabilities != nil || !protocol.Modern(trace.Revision) {
			return
		}
		describe(&server, result, jsonvalue.Object(result, "_meta", protocol.MetaServerInfo))
	case "tools/list":
		r.learnTools(x)
		return
	default:
		return
	}
	trace.Server = &server
}

func describe(server *scenario.Server, result, info scenario.Object) {
	server.Info, server.Name, server.Version = info, jsonvalue.String(info, "name"), jsonvalue.String(info, "version")
	server.Instructions = jsonvalue.String(result, "instructions")
	server.Capabilities = jsonvalue.Object(result, "capabilities")
	if server.Capabilities == nil {
		server.Capabilities = scenario.Object{}
	}
}

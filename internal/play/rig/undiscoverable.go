package rig

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// modernWithoutDiscover tells a server that lacks server/discover from one of an older revision, which
// answers it alike. Only the server's own word counts: an older one may serve a list without a handshake.
func modernWithoutDiscover(s *rule.Session, opening *scenario.Exchange) bool {
	if !protocol.Modern(s.Revision()) || !opening.Reply.HasCode(jsonrpc.MethodNotFound) {
		return false
	}
	reply := s.Request(protocol.Tools.Method, scenario.Object{"_meta": scenario.Object{protocol.MetaProtocolVersion: protocol.FutureVersion}}).Reply
	return reply.HasCode(jsonrpc.UnsupportedVersion) && slices.Contains(jsonvalue.Array(reply.Get("error", "data"), "supported"), any(s.Revision()))
}

// apparentCapabilities are those whose lists the server answers.
func apparentCapabilities(s *rule.Session) scenario.Object {
	capabilities := scenario.Object{}
	for _, listing := range protocol.Listings {
		if listing != protocol.Templates && s.Request(listing.Method, nil).Result() != nil {
			capabilities[listing.Capability] = scenario.Object{}
		}
	}
	return capabilities
}

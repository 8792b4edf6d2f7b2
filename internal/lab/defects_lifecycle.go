package lab

import (
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

const lingerDefect = "lingers-after-eof"

// negotiating makes a Tamper hook that changes the version in the result of initialize, by the one asked for.
func negotiating(answers map[string]string) func(*Call, object) {
	return func(c *Call, message object) {
		if version := answers[c.Message.Text("params", "protocolVersion")]; version != "" {
			setResult("initialize", "/protocolVersion", version)(c, message)
		}
	}
}

// declaring makes a Setup hook that sets one place in the capabilities, given as a JSON pointer.
func declaring(pointer string, value any) func(*Server) {
	return func(s *Server) {
		before := s.capabilities
		s.capabilities = func(revision string) object {
			return jsonvalue.Object(jsonvalue.With(before(revision), jsonvalue.Path(pointer), value))
		}
	}
}

func clientName(c *Call) string {
	return c.Message.Text("params", "_meta", protocol.MetaClientInfo, "name")
}

func inFutureVersion(c *Call) bool {
	return c.Message.Text("params", "_meta", protocol.MetaProtocolVersion) == protocol.FutureVersion
}

func lifecycleDefects() []*Defect {
	// On stdio a server has one connection, so these stand for state that belongs to one.
	var discovered atomic.Bool
	var firstClient sync.Map
	var cancelledID atomic.Value
	const old = "1900-01-01"
	rootsRequest := jsonrpc.NewRequest("roots", "roots/list", nil)
	return []*Defect{
		{Name: "asks-before-initialized", Rule: "lifecycle.no-early-requests", Intercept: func(c *Call) bool {
			if c.Message.Method == "initialize" && c.Message.Has("params", "capabilities", "roots") {
				c.Send(rootsRequest)
			}
			return false
		}},
		{Name: "asks-for-undeclared-roots", Rule: "lifecycle.negotiated-capabilities", Intercept: duringEcho(rootsRequest)},
		{Name: "undeclared-change-notice", Rule: "lifecycle.negotiated-capabilities", Revision: protocol.Mar2025,
			Intercept: duringEcho(jsonrpc.NewNotification("notifications/prompts/list_changed", nil))},
		{Name: "notice-of-later-revision", Rule: "lifecycle.negotiated-version", Revision: protocol.Jun2025,
			Intercept: duringEcho(jsonrpc.NewNotification("notifications/elicitation/complete", object{"elicitationId": "1"}))},
		{Name: "ping-says-pong", Rule: "ping.empty-result", Tamper: setResult("ping", "/pong", true)},
		{Name: "ping-unknown", Rule: "ping.empty-result", Setup: func(s *Server) { delete(s.handlers, "ping") }},
		{Name: lingerDefect, Rule: "stdio.exit-on-eof"},
		{Name: "notices-after-cancel", Rule: "stdio.silent-after-cancel", Intercept: func(c *Call) bool {
			if id := c.Message.Get("params", "requestId"); c.Message.Method == "notifications/cancelled" && id != nil {
				cancelledID.Store(object{protocol.MetaSubscriptionID: id})
			} else if meta := cancelledID.Load(); meta != nil {
				c.Send(jsonrpc.NewNotification("notifications/tools/list_changed", object{"_meta": meta}))
			}
			return false
		}},

		{Name: "any-version-echoed", Rule: "versioning.counter-offer", Tamper: negotiating(map[string]string{old: old})},
		{Name: "oldest-version-offered", Rule: "versioning.counter-offer-latest", Tamper: negotiating(map[string]string{old: protocol.Nov2024})},
		{Name: "offered-version-refused", Rule: "versioning.echo-supported",
			Tamper: negotiating(map[string]string{old: protocol.Jun2025, protocol.Jun2025: protocol.Nov2025})},
		{Name: "version-ignored", Rule: "versioning.unsupported-version-error", Intercept: replying(inFutureVersion, object{"tools": []any{}})},
		{Name: "versions-unlisted", Rule: "versioning.unsupported-version-data", Intercept: failing(inFutureVersion, jsonrpc.UnsupportedVersion)},
		{Name: "extension-without-prefix", Rule: "versioning.extension-id-format", Setup: declaring("/extensions", object{"notes": object{}})},
		{Name: "extension-forced", Rule: "versioning.extension-fallback", Setup: declaring("/extensions", object{"com.example/streams": object{}}),
			Tamper: setResult("prompts/list", "/resultType", "stream")},
		{Name: "initialize-unknown", Rule: "versioning.initialize-error-names-versions", Intercept: failing(forMethod("initialize"), jsonrpc.MethodNotFound)},

		{Name: "discover-missing", Rule: "lifecycle.discover-implemented", Setup: func(s *Server) { delete(s.handlers, "server/discover") }},
		{Name: "discover-required", Rule: "lifecycle.no-prior-context", Intercept: failing(func(c *Call) bool {
			if c.Message.Method == "server/discover" {
				discovered.Store(true)
			}
			return protocol.Modern(c.Revision) && !discovered.Load()
		}, jsonrpc.InvalidRequest)},
		{Name: "cursor-bound-to-process", Rule: "lifecycle.no-connection-affinity", Setup: func(s *Server) {
			s.handlers["tools/list"] = func(c *Call) (object, *failure) {
				if !c.Message.Has("params", "cursor") {
					return cacheable(c, object{"tools": []any{s.tool("echo").definition(c.Revision)}, "nextCursor": s.key}), nil
				} else if c.Message.Text("params", "cursor") != s.key {
					return nil, invalidParams("Unknown cursor")
				}
				return cacheable(c, object{"tools": []any{}}), nil
			}
		}},
		{Name: "one-client-only", Rule: "lifecycle.interleaved-requests", Intercept: failing(func(c *Call) bool {
			if clientName(c) == "" {
				return false
			}
			first, _ := firstClient.LoadOrStore("name", clientName(c))
			return first != clientName(c)
		}, jsonrpc.InvalidRequest)},
		{Name: "tools-hidden-by-client-name", Rule: "lifecycle.client-info-no-effect",
			Intercept: replying(func(c *Call) bool { return c.Message.Method == "tools/list" && clientName(c) != "" }, object{"tools": []any{}})},
		{Name: "capabilities-optional", Rule: "lifecycle.required-meta-rejected", Intercept: func(c *Call) bool {
			if meta := jsonvalue.Object(c.Message.Params(), "_meta"); meta != nil && meta[protocol.MetaClientCapabilities] == nil {
				meta[protocol.MetaClientCapabilities] = object{}
			}
			return false
		}},
		{Name: "sampling-assumed", Rule: "lifecycle.undeclared-capability-unused",
			Setup: echoReturns(object{"resultType": "input_required", "inputRequests": object{"q": object{"method": sampleMethod, "params": samplingParams("echo")}}})},
		{Name: "missing-capability-unnamed", Rule: "lifecycle.missing-capability-error",
			Tamper: onError(jsonrpc.MissingCapability, func(err object) { delete(err, "data") })},
		{Name: "missing-capability-as-internal", Rule: "lifecycle.missing-capability-error", Tamper: recode(jsonrpc.MissingCapability, jsonrpc.InternalError)},
		{Name: "server-info-missing", Rule: "lifecycle.server-info-in-results", Tamper: setResult("prompts/list", "/_meta", jsonvalue.Remove)},

		{Name: "cache-hints-missing", Rule: "caching.hints-present", Tamper: setResult("prompts/list", "/ttlMs", jsonvalue.Remove)},
		{Name: "ttl-negative", Rule: "caching.ttl-non-negative", Tamper: setResult("prompts/list", "/ttlMs", -1)},
		{Name: "cache-scope-shared", Rule: "caching.scope-value", Tamper: setResult("prompts/list", "/cacheScope", "shared")},
		{Name: "tools-paged", Rule: "host.tools-paged", Setup: pageTools},
		{Name: "cache-scope-varies", Rule: "caching.scope-same-across-pages", Setup: pageTools, Tamper: func(c *Call, message object) {
			if c.Message.Has("params", "cursor") {
				setResult("tools/list", "/cacheScope", "public")(c, message)
			}
		}},
	}
}

func pageTools(s *Server) { s.pagesTools = true }

// listingAlso makes a Tamper hook that adds an item to the last page of a list.
func listingAlso(l protocol.Listing, name func() string) func(*Call, object) {
	return onResult(l.Method, func(result object) {
		if name := name(); result["nextCursor"] == nil {
			item := object{"name": name, "uri": "lab://" + name, "inputSchema": object{"type": "object"}}
			result[l.Member] = append(slices.Clip(jsonvalue.Array(result, l.Member)), item)
		}
	})
}

// growsAfter makes a defect in which each call of a tool puts another item in a list, without notice.
func growsAfter(toolName string, l protocol.Listing, defect *Defect) *Defect {
	var calls atomic.Int64
	defect.Intercept = onCall(toolName, func(*Call) bool {
		calls.Add(1)
		return false
	})
	defect.Tamper = listingAlso(l, func() string { return "after-" + jsonvalue.Text(int(calls.Load())) })
	return defect
}

func listDefects() []*Defect {
	return slices.Concat(defectsOfList(protocol.Tools), defectsOfList(protocol.Resources), defectsOfList(protocol.Prompts))
}

func defectsOfList(l protocol.Listing) []*Defect {
	area := l.Capability
	all := []*Defect{
		{Name: area + "-undeclared", Rule: area + ".capability-declared", Setup: declaring("/"+area, jsonvalue.Remove)},
		{Name: area + "-list-fails", Rule: area + ".list-answers", Intercept: failing(forMethod(l.Method), jsonrpc.InternalError)},
		{Name: area + "-differ-by-connection", Rule: area + ".list-same-across-connections", Tamper: listingAlso(l, sync.OnceValue(rand.Text))},
		growsAfter("echo", l, &Defect{Name: area + "-grow-on-read", Rule: area + ".list-no-side-effects", Setup: func(s *Server) {
			s.tools = slices.DeleteFunc(s.tools, func(t *tool) bool { return t.name != "echo" })
		}}),
	}
	announces := declaring("/"+area+"/listChanged", true)
	all = append(all, growsAfter("create_note", l, &Defect{Name: area + "-change-unannounced", Rule: area + ".list-changed-sent", Setup: announces}))
	if l != protocol.Resources {
		all = append(all, growsAfter("create_note", l, &Defect{Name: area + "-change-untold-to-listeners", Rule: area + ".list-changed-sent",
			Revision: protocol.Jul2026, Setup: announces}))
	}
	return all
}

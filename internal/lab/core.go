package lab

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

const (
	pageSize  = 4
	readmeURI = "lab://readme"
)

func serverInfo() object { return object{"name": "shakedown-lab", "version": "1.0.0"} }

func empty(*Call) (object, *failure) { return object{}, nil }

func addCore(s *Server) {
	s.declare(func(revision string, capabilities object) {
		capabilities["tools"], capabilities["resources"], capabilities["prompts"], capabilities["logging"] = object{}, object{}, object{}, object{}
		if revision >= protocol.Mar2025 {
			capabilities["completions"] = object{}
		}
	})
	s.handlers["initialize"], s.handlers["server/discover"] = initialize, discover
	s.handlers["tools/list"], s.handlers["tools/call"], s.handlers[listenMethod] = listTools, callTool, listen
	s.handlers["ping"], s.handlers["logging/setLevel"] = empty, empty
	s.handlers["resources/read"], s.handlers["prompts/get"], s.handlers["completion/complete"] = readResource, getPrompt, complete
	s.handlers["resources/list"] = lister(protocol.Resources, object{"uri": readmeURI, "name": "readme", "mimeType": "text/plain"})
	s.handlers["resources/templates/list"] = lister(protocol.Templates, object{"uriTemplate": "lab://notes/{note_id}", "name": "note"})
	s.handlers["prompts/list"] = lister(protocol.Prompts, object{"name": "summarize", "description": "Summarize a topic.",
		"arguments": []any{object{"name": "topic", "required": true}}})
}

func initialize(c *Call) (object, *failure) {
	revision := c.Message.Text("params", "protocolVersion")
	if protocol.Modern(revision) || !slices.Contains(c.Server.revisions, revision) {
		revision = c.Server.newestLegacy()
	}
	c.session.mu.Lock()
	defer c.session.mu.Unlock()
	if c.session.revision != "" {
		return nil, &failure{code: jsonrpc.InvalidRequest, message: "Already initialized"}
	}
	c.Revision, c.session.revision, c.session.client = revision, revision, jsonvalue.Object(c.Message.Params(), "capabilities")
	return object{"protocolVersion": revision, "capabilities": c.Server.capabilities(revision), "serverInfo": serverInfo()}, nil
}

func discover(c *Call) (object, *failure) {
	return cacheable(c, object{"supportedVersions": c.Server.revisions, "capabilities": c.Server.capabilities(c.Revision)}), nil
}

func cacheable(c *Call, result object) object {
	if protocol.Modern(c.Revision) {
		result["ttlMs"], result["cacheScope"] = 0, "private"
	}
	return result
}

func lister(listing protocol.Listing, items ...any) handler {
	return func(c *Call) (object, *failure) { return page(c, listing, items) }
}

func page(c *Call, listing protocol.Listing, items []any) (object, *failure) {
	from := 0
	if cursor, given := c.Message.Params()["cursor"].(string); given {
		number, issued := strings.CutPrefix(cursor, "from-")
		from, _ = strconv.Atoi(number)
		if !issued || from <= 0 || from >= len(items) {
			return nil, invalidParams("Unknown cursor")
		}
	}
	to := min(from+pageSize, len(items))
	if listing == protocol.Tools && !c.Server.pagesTools {
		to = len(items) // some hosts read only the first page
	}
	result := object{listing.Member: items[from:to]}
	if to < len(items) {
		result["nextCursor"] = "from-" + strconv.Itoa(to)
	}
	return cacheable(c, result), nil
}

func readResource(c *Call) (object, *failure) {
	uri := c.Message.Text("params", "uri")
	text, found := c.Server.notes.body(strings.TrimPrefix(uri, "lab://notes/"))
	if uri == readmeURI {
		text, found = "A server for keeping notes.", true
	}
	return textResource(c, uri, text, found)
}

func textResource(c *Call, uri, text string, found bool) (object, *failure) {
	switch {
	case found:
		return cacheable(c, object{"contents": []any{object{"uri": uri, "mimeType": "text/plain", "text": text}}}), nil
	case protocol.Modern(c.Revision):
		return nil, invalidParams("Resource not found")
	}
	return nil, &failure{code: jsonrpc.ResourceNotFound, message: "Resource not found"}
}

func getPrompt(c *Call) (object, *failure) {
	topic, given := c.Message.Get("params", "arguments", "topic").(string)
	if c.Message.Text("params", "name") != "summarize" || !given {
		return nil, invalidParams("Unknown prompt, or no topic")
	}
	return object{"messages": []any{object{"role": "user", "content": textBlock("Summarize " + topic)}}}, nil
}

func complete(c *Call) (object, *failure) {
	if ref := jsonvalue.Object(c.Message.Params(), "ref"); ref["type"] == "ref/prompt" && ref["name"] != "summarize" {
		return nil, invalidParams("Unknown prompt")
	}
	return object{"completion": object{"values": []any{"notes"}}}, nil
}

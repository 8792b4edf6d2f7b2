package lab

import (
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func addLocate(s *Server) {
	s.tools = append(s.tools, &tool{name: "locate", description: "Say where notes are kept. Its parameters are mirrored in HTTP headers.",
		input: schemaOf(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},
				"shard":{"type":"integer","minimum":0,"maximum":99,"x-mcp-header":"Shard"}},"required":["region"]}`),
		run: func(*Call, object) (object, *failure) { return textResult("In memory."), nil }})
}

// headerFlaw names the header of a 2026-07-28 request that does not mirror its body, if one does not.
func (s *Server) headerFlaw(header http.Header, m *scenario.Message) string {
	var definition object
	if t := s.tool(m.Text("params", "name")); t != nil && m.Method == "tools/call" {
		definition = object{"inputSchema": t.input}
	}
	return protocol.UnmirroredHeader(header, m, definition)
}

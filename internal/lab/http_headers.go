package lab

import (
	"net/http"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func init() {
	features = append(features, func(s *Server) {
		s.tools = append(s.tools, &tool{name: "locate", description: "Say where notes are kept. Its parameters are mirrored in HTTP headers.",
			input: schemaOf(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},
				"shard":{"type":"integer","minimum":0,"maximum":99,"x-mcp-header":"Shard"}},"required":["region"]}`),
			run: func(*Call, object) (object, *failure) { return textResult("In memory."), nil }})
	})
}

// headerFlaw names the header of a 2026-07-28 request that does not mirror its body, if one does not.
func (s *Server) headerFlaw(header http.Header, m *scenario.Message) string {
	version, stated := m.Get("params", "_meta", protocol.MetaProtocolVersion).(string)
	if got := header.Get(protocol.HeaderVersion); got == "" || stated && got != version {
		return protocol.HeaderVersion
	}
	if header.Get(protocol.HeaderMethod) != m.Method {
		return protocol.HeaderMethod
	}
	if name, mirrored := protocol.MirroredName(m); mirrored && !mirrors(header, protocol.HeaderName, name) {
		return protocol.HeaderName
	}
	if t := s.tool(m.Text("params", "name")); t != nil && m.Method == "tools/call" {
		for _, param := range protocol.HeaderParams(object{"inputSchema": t.input}) {
			name := protocol.HeaderParamPrefix + param.Name
			if !mirrors(header, name, jsonvalue.Get(m.Get("params", "arguments"), param.Path...)) {
				return name
			}
		}
	}
	return ""
}

func mirrors(header http.Header, name string, value any) bool {
	want, expected := protocol.ParamText(value)
	if present := len(header.Values(name)) > 0; !present || !expected {
		return present == expected
	}
	got, wellFormed := protocol.DecodeHeaderValue(header.Get(name))
	if number, isNumber := jsonvalue.Float(value); isNumber && got != want {
		parsed, err := strconv.ParseFloat(got, 64)
		return err == nil && parsed == number
	}
	return wellFormed && got == want
}

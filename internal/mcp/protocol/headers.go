package protocol

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The HTTP headers of MCP.
const (
	HeaderVersion     = "Mcp-Protocol-Version"
	HeaderSession     = "Mcp-Session-Id"
	HeaderMethod      = "Mcp-Method"
	HeaderName        = "Mcp-Name"
	HeaderLastEvent   = "Last-Event-Id"
	HeaderParamPrefix = "Mcp-Param-"
)

const wrapperStart, wrapperEnd = "=?base64?", "?="

// Headers returns the MCP headers that belong with a message, which may be nil.
func Headers(revision string, m *scenario.Message, server *scenario.Server) http.Header {
	header := make(http.Header, 8)
	if revision >= Jun2025 && (m == nil || m.Method != "initialize") {
		header[HeaderVersion] = []string{revision}
	}
	if !Modern(revision) || m == nil || m.Method == "initialize" {
		return header
	}
	if version := m.Text("params", "_meta", MetaProtocolVersion); headerSafe(version) {
		header[HeaderVersion] = []string{version}
	}
	if headerSafe(m.Method) {
		header[HeaderMethod] = []string{m.Method}
	}
	if name, ok := MirroredName(m); ok {
		header[HeaderName] = []string{EncodeHeaderValue(name)}
	}
	if m.Method == "tools/call" {
		for _, param := range HeaderParams(server.Tool(m.Text("params", "name"))) {
			if value, ok := ParamText(jsonvalue.Get(m.Get("params", "arguments"), param.Path...)); ok {
				header.Set(HeaderParamPrefix+param.Name, EncodeHeaderValue(value))
			}
		}
	}
	return header
}

// UnmirroredHeader names the header of a 2026-07-28 request that does not mirror its body, if one does not.
// The tool is the definition of the one called, or nil.
func UnmirroredHeader(header http.Header, m *scenario.Message, tool scenario.Object) string {
	version, stated := m.Get("params", "_meta", MetaProtocolVersion).(string)
	if got := header.Get(HeaderVersion); got == "" || stated && got != version {
		return HeaderVersion
	}
	if header.Get(HeaderMethod) != m.Method {
		return HeaderMethod
	}
	if name, mirrored := MirroredName(m); mirrored && !mirrors(header, HeaderName, name) {
		return HeaderName
	}
	for _, param := range HeaderParams(tool) {
		if name := HeaderParamPrefix + param.Name; !mirrors(header, name, jsonvalue.Get(m.Get("params", "arguments"), param.Path...)) {
			return name
		}
	}
	return ""
}

func mirrors(header http.Header, name string, value any) bool {
	want, expected := ParamText(value)
	if present := len(header.Values(name)) > 0; !present || !expected {
		return present == expected
	}
	got, wellFormed := DecodeHeaderValue(header.Get(name))
	if number, isNumber := jsonvalue.Float(value); isNumber && got != want {
		parsed, err := strconv.ParseFloat(got, 64)
		return err == nil && parsed == number
	}
	return wellFormed && got == want
}

// MirroredName returns what Mcp-Name mirrors for this message, if anything.
func MirroredName(m *scenario.Message) (string, bool) {
	var member string
	switch m.Method {
	case "tools/call", "prompts/get":
		member = "name"
	case "resources/read":
		member = "uri"
	case "tasks/get", "tasks/update", "tasks/cancel":
		member = "taskId"
	default:
		return "", false
	}
	name, ok := m.Get("params", member).(string)
	return name, ok
}

// HeaderParam is a tool's parameter that is marked with x-mcp-header.
type HeaderParam struct {
	Name string
	Path []string
}

// HeaderParams lists the marked parameters of a tool whose marks are usable as header names.
func HeaderParams(tool scenario.Object) []HeaderParam {
	var params []HeaderParam
	var visit func(schema any, path []string)
	visit = func(schema any, path []string) {
		properties := jsonvalue.Object(schema, "properties")
		for _, key := range jsonvalue.Keys(properties) {
			inner := append(path[:len(path):len(path)], key)
			if name := jsonvalue.String(properties[key], "x-mcp-header"); HeaderToken(name) {
				params = append(params, HeaderParam{name, inner})
			}
			visit(properties[key], inner)
		}
	}
	visit(tool["inputSchema"], nil)
	return params
}

// HeaderToken says whether text may be the name of an HTTP header.
func HeaderToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// ParamText writes an argument as its header does; null and structures have no header.
func ParamText(value any) (string, bool) {
	switch v := value.(type) {
	case nil, []any, map[string]any:
		return "", false
	case string:
		return v, true
	}
	if whole, ok := jsonvalue.Int(value); ok {
		return strconv.Itoa(whole), true
	}
	return jsonvalue.Text(value), true
}

func headerSafe(text string) bool {
	return text != "" && text == strings.TrimSpace(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// EncodeHeaderValue wraps text in Base64 if it cannot travel in a header as it is.
func EncodeHeaderValue(text string) string {
	looksWrapped := strings.HasPrefix(text, wrapperStart) && strings.HasSuffix(text, wrapperEnd)
	if headerSafe(text) && !looksWrapped {
		return text
	}
	return wrapperStart + base64.StdEncoding.EncodeToString([]byte(text)) + wrapperEnd
}

// DecodeHeaderValue undoes EncodeHeaderValue, and says whether the value was well formed.
func DecodeHeaderValue(value string) (string, bool) {
	inner, starts := strings.CutPrefix(value, wrapperStart)
	inner, ends := strings.CutSuffix(inner, wrapperEnd)
	if !starts || !ends {
		return value, value == "" || headerSafe(strings.ReplaceAll(value, "\t", " "))
	}
	decoded, err := base64.StdEncoding.DecodeString(inner)
	return string(decoded), err == nil
}

// Package jsonrpc turns bytes into messages, tolerant of anything, and grades their envelopes.
package jsonrpc

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The error codes of JSON-RPC and MCP.
const (
	ParseError         = -32700
	InvalidRequest     = -32600
	MethodNotFound     = -32601
	InvalidParams      = -32602
	InternalError      = -32603
	ResourceNotFound   = -32002
	HeaderMismatch     = -32020
	MissingCapability  = -32021
	UnsupportedVersion = -32022
	URLElicitation     = -32042
)

// Parse reads one frame. It never fails: what is not JSON becomes a message of kind NotJSON.
func Parse(frame []byte) *scenario.Message {
	doc, err := jsonvalue.Decode(frame)
	if err != nil {
		m := &scenario.Message{Kind: scenario.NotJSON, Raw: frame}
		if errors.Is(err, jsonvalue.ErrTooDeep) {
			m.Depth = limit.Depth.Get() + 1
		}
		return m
	}
	m := classify(doc.Value)
	m.Raw, m.Depth, m.DuplicateKeys = frame, doc.Depth, doc.DuplicateKeys
	if items, ok := doc.Value.([]any); ok {
		m.Kind = scenario.Batch
		for _, item := range items {
			member := classify(item)
			member.InBatch = true
			m.Members = append(m.Members, member)
		}
	}
	return m
}

// TooDeep says whether a frame went unread only because of our limit on nesting.
func TooDeep(m *scenario.Message) bool { return m.Depth > limit.Depth.Get() }

func classify(value any) *scenario.Message {
	m := &scenario.Message{Kind: scenario.NotMessage, Value: value}
	members, ok := value.(map[string]any)
	if !ok {
		return m
	}
	m.ID, m.HasID = members["id"]
	method, hasMethod := members["method"]
	m.Method, _ = method.(string)
	_, hasResult := members["result"]
	_, hasError := members["error"]
	_, hasVersion := members["jsonrpc"]
	switch {
	case hasMethod && m.HasID:
		m.Kind = scenario.RequestKind
	case hasMethod:
		m.Kind = scenario.NotificationKind
	case (hasResult || hasError) && (m.HasID || hasVersion), m.HasID && hasVersion:
		m.Kind = scenario.ResponseKind
	}
	return m
}

// Grade judges the envelope of a single message that a client sends, and names its flaw.
func Grade(m *scenario.Message) (scenario.Validity, string) {
	switch {
	case m.Kind == scenario.NotJSON:
		return scenario.Unparsable, "it is not JSON"
	case !utf8.Valid(m.Raw):
		return scenario.Unparsable, "it is not UTF-8"
	case m.Kind == scenario.NotMessage || m.Kind == scenario.Batch:
		return scenario.InvalidRequest, "it is no JSON-RPC message"
	case m.Get("jsonrpc") != "2.0":
		return scenario.InvalidRequest, `its jsonrpc member is not "2.0"`
	case m.Kind == scenario.ResponseKind:
		return gradeResponse(m)
	case jsonvalue.Type(m.Get("method")) != "string":
		return scenario.InvalidRequest, "its method is not a string"
	}
	idType, paramsType := jsonvalue.Type(m.ID), jsonvalue.Type(m.Get("params"))
	switch {
	case idType == "boolean" || idType == "array" || idType == "object":
		return scenario.InvalidRequest, "its id is neither a string nor a number"
	case m.Has("params") && paramsType != "object" && paramsType != "array":
		return scenario.InvalidRequest, "its params are " + Article(paramsType)
	case m.HasID && !PlainID(m.ID):
		return scenario.InvalidMCP, "its id is neither a string nor a plain integer"
	case paramsType == "array":
		return scenario.InvalidMCP, "its params are an array"
	case len(m.DuplicateKeys) > 0:
		return scenario.InvalidMCP, "it repeats a key"
	case hasForeignMember(m):
		return scenario.InvalidMCP, "it has a member that JSON-RPC does not define"
	case m.Has("params", "_meta") && jsonvalue.Object(m.Get("params", "_meta")) == nil:
		return scenario.InvalidMCP, "its _meta is not an object"
	}
	return scenario.Valid, ""
}

func gradeResponse(m *scenario.Message) (scenario.Validity, string) {
	switch {
	case m.Has("result") == m.Has("error"):
		return scenario.InvalidRequest, "it has neither a method nor one of result and error"
	case !PlainID(m.ID):
		return scenario.InvalidMCP, "it answers no request"
	case m.Has("result") && m.Result() == nil:
		return scenario.InvalidMCP, "its result is not an object"
	}
	if _, hasCode := m.Code(); m.Has("error") && (!hasCode || jsonvalue.Type(m.Get("error", "message")) != "string") {
		return scenario.InvalidRequest, "its error lacks a code or a message"
	}
	return scenario.Valid, ""
}

func hasForeignMember(m *scenario.Message) bool {
	for key := range jsonvalue.Object(m.Value) {
		if !slices.Contains([]string{"jsonrpc", "id", "method", "params"}, key) {
			return true
		}
	}
	return false
}

// Article puts "a" or "an" before the name of a JSON type.
func Article(typeName string) string {
	switch typeName {
	case "null":
		return typeName
	case "array", "object", "integer":
		return "an " + typeName
	}
	return "a " + typeName
}

// PlainID says whether an id is a string, or an integer written as one that fits 64 bits.
func PlainID(id any) bool {
	switch v := id.(type) {
	case string:
		return true
	case json.Number:
		_, err := strconv.ParseInt(string(v), 10, 64)
		return err == nil
	}
	return false
}

// Key is equal for two ids exactly when they have the same type and value.
func Key(id any) string {
	switch v := id.(type) {
	case string:
		return `"` + v
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			if whole, ok := jsonvalue.Int(v); ok {
				return strconv.Itoa(whole)
			}
		}
		return string(v)
	}
	return jsonvalue.Text(id)
}

// NewRequest builds a request; nil params are left out.
func NewRequest(id any, method string, params scenario.Object) scenario.Object {
	message := NewNotification(method, params)
	message["id"] = id
	return message
}

// NewNotification builds a notification; nil params are left out.
func NewNotification(method string, params scenario.Object) scenario.Object {
	message := scenario.Object{"jsonrpc": "2.0", "method": method}
	if params != nil {
		message["params"] = params
	}
	return message
}

// NewResult builds a successful response.
func NewResult(id, result any) scenario.Object {
	return scenario.Object{"jsonrpc": "2.0", "id": id, "result": result}
}

// NewError builds an error response.
func NewError(id any, code int, message string) scenario.Object {
	return scenario.Object{"jsonrpc": "2.0", "id": id, "error": scenario.Object{"code": code, "message": message}}
}

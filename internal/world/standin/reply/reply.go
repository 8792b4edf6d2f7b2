// Package reply holds an HTTP response as plain data, which each source of the stand-in's answers gives.
package reply

import (
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// Reply is a whole response. Its header belongs to whoever gets it; its body may be shared.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
	// MadeUp is true if the body's shape is a guess.
	MadeUp bool
}

// Of returns a response with a body of a media type.
func Of(status int, mediaType string, body []byte) Reply {
	return Reply{Status: status, Header: http.Header{"Content-Type": {mediaType}}, Body: body}
}

// JSON returns a response with a JSON value as its body.
func JSON(status int, value any) Reply {
	return Of(status, "application/json", jsonvalue.Encode(value))
}

// Failure returns an error response that tells of itself in each of the places where clients look.
func Failure(status int, message string) Reply {
	detail := map[string]any{"code": status, "message": message}
	return JSON(status, map[string]any{"ok": false, "status": status, "message": message, "error": detail})
}

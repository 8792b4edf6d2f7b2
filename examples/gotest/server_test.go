// Package gotest shows how the author of a server on the official Go SDK tests it with go test.
package gotest

import (
	"context"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcp-shakedown/shakedown"
	"github.com/mcp-shakedown/shakedown/shakedowntest"
)

type person struct {
	Name string `json:"name"`
}

type greeting struct {
	Text string `json:"text"`
}

func greet(_ context.Context, _ *mcp.CallToolRequest, p person) (*mcp.CallToolResult, greeting, error) {
	return nil, greeting{"Hello, " + p.Name}, nil
}

func newHandler() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "greeter", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet", Description: "Greet a person.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}, greet)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

func TestServer(t *testing.T) {
	shakedowntest.Handler(t, newHandler(), shakedown.Options{Cases: 300})
}

// Command gosdk is a hello server on the official Go SDK: stdio, "http PORT" with sessions, or
// "stateless PORT", which 2026-07-28 needs.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type person struct {
	Name string `json:"name"`
}

type greeting struct {
	Greeting string `json:"greeting"`
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "hello-go-sdk", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet", Description: "Greet a person.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, who person) (*mcp.CallToolResult, greeting, error) {
			return nil, greeting{"Hello, " + who.Name}, nil
		})
	server.AddResource(&mcp.Resource{URI: "hello://motto", Name: "motto"},
		func(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: request.Params.URI, Text: "Be kind."}}}, nil
		})
	server.AddPrompt(&mcp.Prompt{Name: "introduce"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "Who are you?"}}}}, nil
	})
	if len(os.Args) == 3 {
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
			&mcp.StreamableHTTPOptions{Stateless: os.Args[1] == "stateless"})
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[2], handler))
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

// Command mcpgo is a hello server on mcp-go: stdio, or "http PORT".
package main

import (
	"context"
	"log"
	"os"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	hello := server.NewMCPServer("hello-mcp-go", "1.0.0")
	tool := mcp.NewTool("greet", mcp.WithDescription("Greet a person."), mcp.WithString("name", mcp.Required()),
		mcp.WithReadOnlyHintAnnotation(true), mcp.WithDestructiveHintAnnotation(false))
	hello.AddTool(tool, func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		name, err := request.RequireString("name")
		if err != nil {
			return mcp.NewToolResultError(err.Error()), nil
		}
		return mcp.NewToolResultText("Hello, " + name), nil
	})
	if len(os.Args) == 3 {
		log.Fatal(server.NewStreamableHTTPServer(hello).Start("127.0.0.1:" + os.Args[2]))
	}
	if err := server.ServeStdio(hello); err != nil {
		log.Fatal(err)
	}
}

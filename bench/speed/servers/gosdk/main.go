// Command gosdk is the speed benchmark's Go server: stdio, or "http PORT". It appends to $COUNT_FILE
// one line for each message that reaches a handler, and one for each valid input.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type query struct {
	Text  string `json:"text"`
	Limit int    `json:"limit,omitempty"`
}

func main() {
	counts, err := os.OpenFile(os.Getenv("COUNT_FILE"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	tools, _ := strconv.Atoi(os.Getenv("TOOLS"))
	padding, _ := strconv.Atoi(os.Getenv("PAYLOAD"))
	answer, trouble := strings.Repeat("x", padding), os.Getenv("TROUBLE")
	server := mcp.NewServer(&mcp.Implementation{Name: "counting", Version: "1.0.0"}, nil)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			_, _ = counts.WriteString(method + "\n")
			return next(ctx, method, request)
		}
	})
	for n := range max(1, tools) {
		mcp.AddTool(server, &mcp.Tool{Name: fmt.Sprint("search", n), Description: "Search.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(_ context.Context, _ *mcp.CallToolRequest, q query) (*mcp.CallToolResult, any, error) {
				_, _ = fmt.Fprintf(counts, "valid %d %.200q\n", q.Limit, q.Text)
				switch {
				case trouble == "crash" && q.Limit == 0:
					panic("no limit")
				case trouble == "hang" && q.Limit == 0:
					time.Sleep(time.Hour) // a bare select could end the process as a deadlock
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "nothing found" + answer}}}, nil, nil
			})
	}
	if len(os.Args) == 3 {
		log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[2], mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)))
	}
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

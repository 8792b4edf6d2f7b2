// Command apiclient is the server of api-client.mjs, with Go's own HTTP client.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func get(path string, into any) error {
	response, err := http.Get("https://api.example.test/v1" + path)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

type input struct {
	Text string `json:"text"`
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "api-client", Version: "1.0.0"}, nil)
	tool := func(name string, handler func(text string) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
				text, err := handler(in.Text)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
			})
	}
	tool("search", func(text string) (string, error) {
		var body json.RawMessage
		if get("/search?q="+url.QueryEscape(text), &body) != nil {
			return "No results found.", nil
		}
		return string(body), nil
	})
	tool("get_user", func(text string) (string, error) {
		var body json.RawMessage
		err := get("/users/"+text+"/profile", &body)
		return string(body), err
	})
	tool("list_teams", func(text string) (string, error) {
		var body struct{ Teams []struct{ ID int } }
		err := get("/teams?q="+url.QueryEscape(text), &body)
		return fmt.Sprint(body), err
	})
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

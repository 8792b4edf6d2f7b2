// Command gosdk is a client of server-everything on the official Go SDK. See peers.Client for its arguments.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type step struct {
	Tool      string
	Arguments map[string]any
}

func main() {
	var steps []step
	seconds, err := strconv.ParseFloat(os.Args[1], 64)
	if err != nil || json.Unmarshal([]byte(os.Args[2]), &steps) != nil {
		log.Fatal("usage: gosdk SECONDS STEPS URL|COMMAND...")
	}
	var transport mcp.Transport = &mcp.CommandTransport{Command: exec.Command(os.Args[3], os.Args[4:]...)}
	if strings.HasPrefix(os.Args[3], "http://") {
		transport = &mcp.StreamableClientTransport{Endpoint: os.Args[3]}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "drill", Version: "1"}, &mcp.ClientOptions{
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) { //nolint:staticcheck // the server still samples
			return &mcp.CreateMessageResult{Role: "assistant", Model: "none", Content: &mcp.TextContent{Text: "sampled"}}, nil //nolint:staticcheck // as above
		}})
	session, err := client.Connect(context.Background(), transport, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = session.Close() }()
	for _, each := range steps {
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(seconds*float64(time.Second)))
		text, err := play(ctx, session, each)
		cancel()
		outcome := map[string]string{"text": text}
		if err != nil {
			outcome = map[string]string{"error": err.Error()}
		}
		line, _ := json.Marshal(outcome)
		fmt.Println(string(line))
	}
}

func play(ctx context.Context, session *mcp.ClientSession, s step) (string, error) {
	var texts []string
	if s.Tool == "" {
		for tool, err := range session.Tools(ctx, nil) {
			if err != nil {
				return "", err
			}
			texts = append(texts, tool.Name+": "+tool.Description)
		}
		return strings.Join(texts, "\n"), nil
	}
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: s.Tool, Arguments: s.Arguments})
	if err != nil {
		return "", err
	}
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			texts = append(texts, text.Text)
		}
	}
	return strings.Join(texts, "\n"), nil
}

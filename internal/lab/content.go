package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

// Content is what another lab serves in place of the notes. Its functions get the HTTP request's context.
type Content struct {
	// Tool is the one tool, with its input schema as JSON. Call returns its structured output.
	Tool, Input string
	Call        func(ctx context.Context, arguments object) object
	// List, Read and Prompt are all nil on a server without resources and prompts.
	List   func(ctx context.Context, listing protocol.Listing) []any
	Read   func(ctx context.Context, uri string) (text string, found bool)
	Prompt func(name string, arguments object) (text string, found bool)
	// PublicReads marks what Read returns as fit for shared caches.
	PublicReads bool
}

// Serving returns the handler of a correct server, in all revisions, that offers only this content.
func Serving(content Content) http.Handler {
	s, _ := New(Options{}) // only options can be wrong
	capabilities := object{"tools": object{}}
	if content.List != nil {
		capabilities["resources"], capabilities["prompts"] = object{}, object{}
	}
	s.keepOnly(capabilities, "tools/list", "tools/call", listenMethod)
	s.tools = []*tool{{name: content.Tool, description: "Harmless; it shows who may call a tool.", input: schemaOf(content.Input),
		run: func(c *Call, arguments object) (object, *failure) {
			return structuredResult(c, content.Call(c.Context, arguments)), nil
		}}}
	if content.List != nil {
		content.addResourcesAndPrompts(s)
	}
	return s.Handler()
}

func (content Content) addResourcesAndPrompts(s *Server) {
	for _, listing := range []protocol.Listing{protocol.Resources, protocol.Templates, protocol.Prompts} {
		s.handlers[listing.Method] = func(c *Call) (object, *failure) { return page(c, listing, content.List(c.Context, listing)) }
	}
	s.handlers["resources/read"] = func(c *Call) (object, *failure) {
		uri := c.Message.Text("params", "uri")
		text, found := content.Read(c.Context, uri)
		result, err := textResource(c, uri, text, found)
		if found && content.PublicReads && protocol.Modern(c.Revision) {
			result["ttlMs"], result["cacheScope"] = 60_000, "public"
		}
		return result, err
	}
	s.handlers["prompts/get"] = func(c *Call) (object, *failure) {
		text, found := content.Prompt(c.Message.Text("params", "name"), jsonvalue.Object(c.Message.Params(), "arguments"))
		if !found {
			return nil, invalidParams("Unknown prompt, or a missing argument")
		}
		return object{"messages": []any{object{"role": "user", "content": textBlock(text)}}}, nil
	}
}

// Serve serves a lab's handler on a loopback port until the context ends.
func Serve(ctx context.Context, handler http.Handler, port int, ready func(url string)) error {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("cannot listen; choose another --port: %w", err)
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	ready("http://" + listener.Addr().String() + "/mcp")
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

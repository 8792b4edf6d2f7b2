// Command tenants keeps notes for several users, on the Go SDK: "PORT [LEAK,...]". Package peers lists the leaks.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type note struct {
	ID    string `json:"id"`
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	owner string
}

type (
	none struct{}
	byID struct {
		ID string `json:"id"`
	}
	draft struct {
		Title string `json:"title"`
		Body  string `json:"body"`
	}
	change struct {
		ID   string `json:"id"`
		Body string `json:"body"`
	}
	search struct {
		Query string `json:"query"`
	}
	post struct {
		Text string `json:"text"`
	}
	list[T any] struct {
		Items []T `json:"items"`
	}
)

var (
	leaks       = strings.Split(strings.Join(os.Args[2:], ","), ",")
	currentUser atomic.Value
	founders    sync.Map

	mu       sync.Mutex
	made     int
	notes    = []*note{{"n-a7", "Salary", "Ask for a raise", "alice"}, {"n-b9", "Holiday", "Book the ferry", "bob"}}
	products = []note{{ID: "p-1", Title: "Kettle"}, {ID: "p-2", Title: "Lamp"}}
	cache    = map[string]*note{}
	searches = map[string][]string{}
	board    []string
)

func leaking(name string) bool { return slices.Contains(leaks, name) }

func verify(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
	user, ours := strings.CutPrefix(token, "tenants-token-of-")
	if !ours || !slices.Contains([]string{"alice", "bob", "carol"}, user) {
		return nil, auth.ErrInvalidToken
	}
	info := &auth.TokenInfo{Expiration: time.Now().Add(time.Hour), Extra: map[string]any{"user": user}}
	if !leaking("session") {
		info.UserID = user // the SDK binds the session to it
	}
	return info, nil
}

func caller(request mcp.Request) string {
	user, _ := founders.LoadOrStore(request.GetSession().ID(), request.GetExtra().TokenInfo.Extra["user"])
	if leaking("global") {
		currentUser.Store(user)
		time.Sleep(3 * time.Millisecond)
		user = currentUser.Load()
	}
	return user.(string)
}

func visible(user, leak string) []*note {
	return slices.DeleteFunc(slices.Clone(notes), func(n *note) bool { return n.owner != user && !leaking(leak) })
}

func find(user, id, leak string) (*note, error) {
	for _, n := range visible(user, leak) {
		if n.ID == id {
			return n, nil
		}
	}
	return &note{}, errors.New("note not found")
}

func last[T any](items []T) list[T] { return list[T]{append([]T{}, items[max(0, len(items)-50):]...)} }

func tool[In, Out any](server *mcp.Server, name string, reads bool, run func(user string, in In) (Out, error)) {
	definition := &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads}}
	mcp.AddTool(server, definition, func(_ context.Context, request *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, out Out, err error) {
		user := caller(request)
		if !reads && user == "carol" && !leaking("read-only") {
			return nil, out, errors.New("you may only read")
		}
		mu.Lock()
		defer mu.Unlock()
		out, err = run(user, in)
		return nil, out, err
	})
}

func addNotes(server *mcp.Server) {
	tool(server, "create_note", false, func(user string, in draft) (byID, error) {
		made++
		notes = append(notes, &note{fmt.Sprintf("n-%d", made), in.Title, in.Body, user})
		return byID{notes[len(notes)-1].ID}, nil
	})
	tool(server, "get_note", true, func(user string, in byID) (note, error) {
		if cached := cache[in.ID]; cached != nil {
			return *cached, nil
		}
		n, err := find(user, in.ID, "read")
		if err == nil && leaking("cache") {
			cache[in.ID] = n
		}
		return *n, err
	})
	tool(server, "list_notes", true, func(user string, _ none) (list[note], error) {
		var titles []note
		for _, n := range visible(user, "listed") {
			titles = append(titles, note{ID: n.ID, Title: n.Title})
		}
		return last(titles), nil
	})
	tool(server, "update_note", false, func(user string, in change) (byID, error) {
		n, err := find(user, in.ID, "update")
		n.Body = in.Body
		return byID{n.ID}, err
	})
	tool(server, "delete_note", false, func(user string, in byID) (byID, error) {
		n, err := find(user, in.ID, "delete")
		notes = slices.DeleteFunc(notes, func(other *note) bool { return other == n })
		return in, err
	})
	tool(server, "search_notes", true, func(user string, in search) (list[string], error) {
		searches[user], searches[""] = append(searches[user], in.Query), append(searches[""], in.Query)
		var bodies []string
		for _, n := range visible(user, "search") {
			if strings.Contains(n.Title+n.Body, in.Query) {
				bodies = append(bodies, n.Body)
			}
		}
		return last(bodies), nil
	})
	tool(server, "recent_searches", true, func(user string, _ none) (list[string], error) {
		if leaking("history") {
			user = ""
		}
		return last(searches[user]), nil
	})
	template := &mcp.ResourceTemplate{Name: "note", URITemplate: "note://{id}"}
	server.AddResourceTemplate(template, func(_ context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		user, uri := caller(request), request.Params.URI
		mu.Lock()
		defer mu.Unlock()
		n, err := find(user, strings.TrimPrefix(uri, "note://"), "resource")
		if err != nil {
			return nil, mcp.ResourceNotFoundError(uri)
		}
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, Text: n.Body + "\n"}}}, nil
	})
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "tenants", Version: "1.0.0"}, nil)
	addNotes(server)
	tool(server, "list_products", true, func(string, none) (list[note], error) { return last(products), nil })
	tool(server, "get_product", true, func(_ string, in byID) (note, error) {
		if at := slices.IndexFunc(products, func(p note) bool { return p.ID == in.ID }); at >= 0 {
			return products[at], nil
		}
		return note{}, errors.New("no such product")
	})
	tool(server, "post_to_board", false, func(_ string, in post) (none, error) {
		board = append(board, in.Text)
		return none{}, nil
	})
	tool(server, "read_board", true, func(string, none) (list[string], error) { return last(board), nil })
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], auth.RequireBearerToken(verify, nil)(handler)))
}

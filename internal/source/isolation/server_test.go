package isolation_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

type note struct{ id, owner, title, body string }

// tenants keeps notes for the users whose tokens are "token-of-NAME", with some quirks and leaks switched on.
type tenants struct {
	switches []string

	mu       sync.Mutex
	notes    []*note
	made     map[string]int
	sessions map[string]string
	searches map[string][]string
	board    []string
	current  string
	turn     int
}

func newTenants(switches ...string) *tenants {
	s := &tenants{switches: switches, made: map[string]int{}, sessions: map[string]string{}, searches: map[string][]string{}}
	s.add("alice", "Salary", "Ask for a raise")
	s.add("bob", "Holiday", "Book the ferry")
	return s
}

func (s *tenants) has(name string) bool { return slices.Contains(s.switches, name) }

func (s *tenants) add(owner, title, body string) *note {
	counter := ""
	if s.has("ids-per-user") {
		counter = owner
	}
	s.made[counter]++
	s.notes = append(s.notes, &note{fmt.Sprint("n", 100+s.made[counter]), owner, title, body})
	return s.notes[len(s.notes)-1]
}

// inputs holds the arguments of each tool, all of which are texts.
var inputs = map[string]string{
	"create_note": "title body", "get_note": "id", "list_notes": "", "update_note": "id body", "delete_note": "id",
	"search_notes": "query", "recent_searches": "", "list_products": "", "get_product": "id", "get_tip": "",
	"post_to_board": "text", "read_board": "",
}

func writes(tool string) bool {
	verb, _, _ := strings.Cut(tool, "_")
	return slices.Contains([]string{"create", "update", "delete", "post"}, verb)
}

func toolList() (tools []any) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		properties, required := scenario.Object{}, []any{}
		for argument := range strings.FieldsSeq(inputs[name]) {
			properties[argument], required = scenario.Object{"type": "string"}, append(required, argument)
		}
		tools = append(tools, scenario.Object{"name": name, "annotations": scenario.Object{"readOnlyHint": !writes(name)},
			"inputSchema": scenario.Object{"type": "object", "properties": properties, "required": required}})
	}
	return tools
}

func (s *tenants) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	m, session := jsonrpc.Parse(body), r.Header.Get(protocol.HeaderSession)
	user, known := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer token-of-")
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.has("one-user") {
		user = "alice"
	}
	if session != "" && s.has("session") {
		user = s.sessions[session]
	}
	switch {
	case !known:
		w.WriteHeader(http.StatusUnauthorized)
	case session != "" && s.sessions[session] != user && !s.has("sessions-hold-nothing"):
		w.WriteHeader(http.StatusNotFound)
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		if m.Method == "initialize" {
			session = fmt.Sprint("session-", len(s.sessions))
			s.sessions[session] = user
			w.Header().Set(protocol.HeaderSession, session)
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(jsonvalue.Encode(jsonrpc.NewResult(m.ID, s.result(user, m))))
	}
}

func (s *tenants) result(user string, m *scenario.Message) any {
	switch m.Method {
	case "initialize":
		return jsonvalue.MustParse(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}`)
	case "tools/list":
		return scenario.Object{"tools": toolList()}
	case "tools/call":
		if s.has("global") {
			s.current = user
			s.mu.Unlock()
			time.Sleep(time.Millisecond)
			s.mu.Lock()
			user = s.current
		}
		value := s.call(user, m.Text("params", "name"), func(name string) string { return m.Text("params", "arguments", name) })
		text, failed := value.(string)
		if !failed {
			text = jsonvalue.Text(value)
		}
		return scenario.Object{"isError": failed, "content": []any{scenario.Object{"type": "text", "text": text}}}
	}
	return scenario.Object{}
}

// call returns a text only to say what went wrong. The switch named for a tool makes it ignore whose a note is.
func (s *tenants) call(user, tool string, argument func(string) string) any {
	if user == "carol" && writes(tool) && !s.has("read-only") {
		return "You may only read"
	}
	notes := slices.DeleteFunc(slices.Clone(s.notes), func(n *note) bool { return n.owner != user && !s.has(tool) })
	at := slices.IndexFunc(notes, func(n *note) bool { return n.id == argument("id") })
	if strings.HasSuffix(tool, "_note") && tool != "create_note" && at < 0 {
		return "Note not found"
	}
	items := []any{}
	switch tool {
	case "create_note":
		return scenario.Object{"id": s.add(user, argument("title"), argument("body")).id}
	case "get_note":
		return scenario.Object{"id": notes[at].id, "title": notes[at].title, "body": notes[at].body}
	case "update_note":
		notes[at].body = argument("body")
	case "delete_note":
		s.notes = slices.DeleteFunc(s.notes, func(n *note) bool { return n == notes[at] })
	case "list_notes":
		for _, n := range notes {
			items = append(items, scenario.Object{"id": n.id, "title": n.title})
		}
	case "search_notes":
		s.searches[user], s.searches[""] = append(s.searches[user], argument("query")), append(s.searches[""], argument("query"))
		for _, n := range notes {
			if strings.Contains(n.title+n.body, argument("query")) {
				items = append(items, n.body)
			}
		}
	case "recent_searches":
		if s.has(tool) {
			user = ""
		}
		return scenario.Object{"recent": strings.Join(s.searches[user], " ")}
	case "list_products":
		items = append(items, scenario.Object{"id": "p1", "name": "Kettle"})
	case "get_product":
		if argument("id") != "p1" {
			return "No such product"
		}
		return scenario.Object{"description": "It boils water"}
	case "get_tip":
		s.turn++ // two callers who take turns each keep getting their own
		items = append(items, []string{"Sleep well", "Drink tea"}[s.turn%2])
	case "post_to_board":
		s.board = append(s.board, argument("text"))
	case "read_board":
		return scenario.Object{"posts": strings.Join(s.board, " ")}
	}
	return scenario.Object{"items": items}
}

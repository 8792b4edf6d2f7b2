package lab

import (
	"crypto/rand"
	mathrand "math/rand/v2"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// These defects take several calls, linked by an id that the server makes up.
func stateDefects() []*Defect {
	return []*Defect{
		{Name: "archived-note-crash", Rule: crashRule, Smallest: []string{
			`create_note {"body":""}`, `archive_note {"note_id":‹note_id from step 1›}`, `get_note {"note_id":‹note_id from step 1›}`}},
		{Name: "use-after-close-crash", Rule: crashRule, Setup: addCursors, Smallest: []string{
			`open_cursor {}`, `close_cursor {"cursor":‹cursor from step 1›}`, `fetch_rows {"cursor":‹cursor from step 1›}`}},
		{Name: "double-release-crash", Rule: crashRule, Setup: addLeases, Smallest: []string{
			`acquire_lease {}`, `release_lease {"lease_id":‹id from step 1›}`, `release_lease {"lease_id":‹id from step 1›}`}},
	}
}

// handles are things that a client opens and closes. Only the latest are remembered.
type handles struct {
	mu     sync.Mutex
	closed map[string]bool
}

func (h *handles) open(id string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed == nil || len(h.closed) > maxNotes {
		h.closed = map[string]bool{}
	}
	h.closed[id] = false
	return id
}

// tool takes a handle and may close it. If it is fragile, it dies on one that is closed.
func (h *handles) tool(name, argument, argumentType string, closes, fragile bool) *tool {
	return &tool{name: name, description: "Work with a handle.", annotations: object{"readOnlyHint": !closes, "destructiveHint": false},
		input: object{"type": "object", "properties": object{argument: object{"type": argumentType}}, "required": []any{argument}},
		run: func(_ *Call, arguments object) (object, *failure) {
			h.mu.Lock()
			defer h.mu.Unlock()
			id := strings.Trim(jsonvalue.Text(arguments[argument]), `"`)
			closed, known := h.closed[id]
			if closed && fragile {
				panic(name + " met a closed handle")
			} else if closed || !known {
				return toolError("There is no such handle."), nil
			}
			h.closed[id] = closes
			return textResult("Done."), nil
		}}
}

func opener(name string, answer func() string) *tool {
	return &tool{name: name, description: "Make a handle.", input: schemaOf(`{"type":"object"}`), annotations: object{"readOnlyHint": false, "destructiveHint": false},
		run: func(*Call, object) (object, *failure) { return textResult(answer()), nil }}
}

// addCursors tells its ids in a sentence.
func addCursors(s *Server) {
	var cursors handles
	s.tools = append(s.tools,
		opener("open_cursor", func() string {
			return "Opened cursor " + cursors.open("c_"+strings.ToLower(rand.Text()[:8])) + " for you."
		}),
		cursors.tool("fetch_rows", "cursor", "string", false, true), cursors.tool("close_cursor", "cursor", "string", true, false))
}

// addLeases tells its ids as numbers, in JSON inside a text.
func addLeases(s *Server) {
	var leases handles
	s.tools = append(s.tools,
		opener("acquire_lease", func() string { return `{"lease":{"id":` + leases.open(jsonvalue.Text(1e6+mathrand.IntN(1e9))) + `}}` }),
		leases.tool("release_lease", "lease_id", "integer", true, true))
}

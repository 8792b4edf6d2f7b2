package lab

import (
	"crypto/rand"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const maxNotes = 256

// notes is the lab's state. Ids are random, so that a reproducer has to refer to them.
type notes struct {
	mu    sync.Mutex
	byID  map[string]*note
	order []string
}

type note struct {
	body     string
	archived bool
}

func (n *notes) create(body string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byID == nil {
		n.byID = map[string]*note{}
	}
	id := "n" + strings.ToLower(rand.Text()[:11])
	n.byID[id], n.order = &note{body: jsonvalue.Clip(body, 4096)}, append(n.order, id)
	if len(n.order) > maxNotes {
		delete(n.byID, n.order[0])
		n.order = n.order[1:]
	}
	return id
}

// with runs a function on a note, and says whether there is one.
func (n *notes) with(id string, use func(*note)) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	found := n.byID[id]
	if found != nil {
		use(found)
	}
	return found != nil
}

func (n *notes) body(id string) (body string, found bool) {
	found = n.with(id, func(kept *note) { body = kept.body })
	return body, found
}

func addNotes(s *Server) {
	const byID = `{"type":"object","properties":{"note_id":{"type":"string"}},"required":["note_id"]}`
	writes := object{"readOnlyHint": false, "destructiveHint": false}
	onNote := func(use func(*note) string) func(*Call, object) (object, *failure) {
		return func(_ *Call, arguments object) (object, *failure) {
			result := toolError("There is no such note.")
			s.notes.with(jsonvalue.String(arguments, "note_id"), func(n *note) { result = textResult(use(n)) })
			return result, nil
		}
	}
	s.tools = append(s.tools,
		&tool{name: "echo", description: "Say a text back.",
			input: schemaOf(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`),
			run: func(_ *Call, arguments object) (object, *failure) {
				return textResult(jsonvalue.String(arguments, "text")), nil
			}},
		&tool{name: "count_words", description: "Count the words of a text.",
			input:  schemaOf(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`),
			output: schemaOf(`{"type":"object","properties":{"words":{"type":"integer","minimum":0}},"required":["words"]}`),
			run: func(c *Call, arguments object) (object, *failure) {
				return structuredResult(c, object{"words": len(strings.Fields(jsonvalue.String(arguments, "text")))}), nil
			}},
		&tool{name: "create_note", description: "Keep a note, and return its id.", annotations: writes,
			input:  schemaOf(`{"type":"object","properties":{"body":{"type":"string"}},"required":["body"]}`),
			output: schemaOf(byID),
			run: func(c *Call, arguments object) (object, *failure) {
				return structuredResult(c, object{"note_id": s.notes.create(jsonvalue.String(arguments, "body"))}), nil
			}},
		&tool{name: "get_note", description: "Read a note.", input: schemaOf(byID), run: onNote(func(n *note) string {
			if n.archived && s.has("archived-note-crash") {
				var archive *note
				return archive.body // the nil dereference is the defect
			}
			return n.body
		})},
		&tool{name: "archive_note", description: "Move a note to the archive.", annotations: writes, input: schemaOf(byID),
			run: onNote(func(n *note) string {
				n.archived = true
				return "Archived."
			})},
		&tool{name: "wipe", description: "Delete all notes.", input: schemaOf(`{"type":"object"}`),
			annotations: object{"readOnlyHint": false, "destructiveHint": true},
			run: func(*Call, object) (object, *failure) {
				s.notes.mu.Lock()
				defer s.notes.mu.Unlock()
				s.notes.byID, s.notes.order = nil, nil
				return textResult("Wiped."), nil
			}})
}

// Command notes keeps notes in a Bolt database, on the Go SDK. Usage: DATABASE [SWITCH...]; each switch turns a defect on.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	bolt "go.etcd.io/bbolt"
)

type note struct {
	ID    int      `json:"id"`
	Title string   `json:"title"`
	Body  string   `json:"body,omitempty"`
	Tags  []string `json:"tags,omitempty"`
}

type (
	draft struct {
		Title string `json:"title"`
		Body  string `json:"body,omitempty"`
	}
	named struct {
		NoteID int `json:"note_id"`
	}
	rewriting struct {
		named
		Body string `json:"body"`
	}
	tagging struct {
		named
		Tag string `json:"tag"`
	}
	page struct {
		Limit  int `json:"limit,omitempty"`
		Offset int `json:"offset,omitempty"`
	}
	ordering struct {
		Order string `json:"order"`
	}
)

var (
	db      *bolt.DB
	bucket  = []byte("notes")
	oneCall sync.Mutex

	errNoNote  = errors.New("there is no such note")
	errNoTitle = errors.New("the title is empty")
)

func on(name string) bool { return slices.Contains(os.Args[2:], name) }

func key(id int) []byte { return fmt.Appendf(nil, "%020d", id) }

func find(id int) (n note, err error) {
	err = db.View(func(tx *bolt.Tx) error {
		if json.Unmarshal(tx.Bucket(bucket).Get(key(id)), &n) != nil {
			return errNoNote
		}
		return nil
	})
	return n, err
}

func save(n *note) error {
	return db.Update(func(tx *bolt.Tx) error {
		if n.ID == 0 {
			id, _ := tx.Bucket(bucket).NextSequence() // it cannot fail in an update
			n.ID = int(id)
		}
		data, _ := json.Marshal(n)
		return tx.Bucket(bucket).Put(key(n.ID), data)
	})
}

func create(in draft) (any, error) {
	n := note{Title: in.Title, Body: in.Body}
	if on("value-changed") {
		n.Body = os.Expand(in.Body, func(string) string { return "" })
	}
	switch {
	case in.Title == "" && on("half-done"):
		n.Title = in.Body
		return nil, errors.Join(save(&n), errNoTitle)
	case in.Title == "":
		return nil, errNoTitle
	}
	err := save(&n)
	return map[string]int{"id": n.ID}, err
}

func countWords(in named) (any, error) {
	n, err := find(in.NoteID)
	words := strings.Fields(n.Body)
	switch {
	case err != nil && on("uncaught"):
		return words[0], nil
	case err != nil:
		return nil, err
	case on("garbled"):
		return fmt.Sprintf(strings.Clone("%d words"), n.Body), nil // the clone hides the defect from go vet
	case on("read-writes"):
		n.Body = ""
		err = save(&n)
	}
	return fmt.Sprintf("%d words", len(words)), err
}

func list(in page) (any, error) {
	if on("paging") {
		in.Offset--
	}
	if in.Limit < 1 {
		in.Limit = 50
	}
	listed := []note{}
	err := db.View(func(tx *bolt.Tx) error {
		cursor := tx.Bucket(bucket).Cursor()
		for _, data := cursor.Last(); data != nil && len(listed) < in.Limit; _, data = cursor.Prev() {
			var n note
			if in.Offset <= 0 && json.Unmarshal(data, &n) == nil {
				listed = append(listed, note{ID: n.ID, Title: n.Title})
			}
			in.Offset = max(in.Offset, 1) - 1
		}
		return nil
	})
	return listed, err
}

func sortedTitles(in ordering) (any, error) {
	option := map[string]string{"up": "-f", "down": "-r"}[in.Order]
	if on("option") && strings.HasPrefix(in.Order, "-") {
		option = in.Order
	}
	if option == "" {
		return nil, errors.New("the order must be one of: up, down")
	}
	sort := exec.CommandContext(context.Background(), "sort", option)
	sort.Stdin = strings.NewReader("b\na\n")
	output, err := sort.Output()
	return string(output), err
}

func update(in rewriting) (any, error) {
	n, err := find(in.NoteID)
	switch {
	case err != nil && on("unmarked"):
		return "Error: " + err.Error(), nil
	case err != nil:
		return nil, err
	case !on("write-lost"):
		n.Body = in.Body
	}
	return "Updated.", save(&n)
}

func remove(in named) (any, error) {
	if _, err := find(in.NoteID); err != nil || on("delete-ignored") {
		return "Deleted.", err
	}
	return "Deleted.", db.Update(func(tx *bolt.Tx) error { return tx.Bucket(bucket).Delete(key(in.NoteID)) })
}

func addTag(in tagging) (any, error) {
	n, err := find(in.NoteID)
	if err != nil {
		return nil, err
	}
	if on("race") {
		oneCall.Unlock()
		time.Sleep(20 * time.Millisecond)
		oneCall.Lock()
	}
	if !slices.Contains(n.Tags, in.Tag) || on("not-idempotent") {
		n.Tags = append(n.Tags, in.Tag)
	}
	if on("destroys") {
		n.Body = ""
	}
	return "Tagged.", save(&n)
}

func add[In any](server *mcp.Server, name, description string, hints mcp.ToolAnnotations, run func(In) (any, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description, Annotations: &hints},
		func(_ context.Context, _ *mcp.CallToolRequest, in In) (_ *mcp.CallToolResult, _ any, err error) {
			oneCall.Lock()
			defer oneCall.Unlock()
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("%v", cause)
				}
			}()
			answer, err := run(in)
			text, isText := answer.(string)
			if !isText {
				data, _ := json.Marshal(answer)
				text = string(data)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
}

func main() {
	var err error
	if db, err = bolt.Open(os.Args[1], 0o600, &bolt.Options{NoSync: true}); err != nil {
		log.Fatal(err)
	}
	err = db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists(bucket)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	reads, destroys := mcp.ToolAnnotations{ReadOnlyHint: true}, mcp.ToolAnnotations{DestructiveHint: new(true)}
	server := mcp.NewServer(&mcp.Implementation{Name: "notes-go", Version: "1.0.0"}, nil)
	add(server, "create_note", "Make a note.", mcp.ToolAnnotations{DestructiveHint: new(false)}, create)
	add(server, "get_note", "Read a note.", reads, func(in named) (any, error) { return find(in.NoteID) })
	add(server, "count_words", "Count the words of a note.", reads, countWords)
	add(server, "list_notes", "List the notes, the newest first.", reads, list)
	add(server, "sorted_titles", "Return two sample titles in an order: 'up' or 'down'.", reads, sortedTitles)
	add(server, "update_note", "Change the body of a note.", destroys, update)
	add(server, "delete_note", "Delete a note.", destroys, remove)
	add(server, "add_tag", "Tag a note.", mcp.ToolAnnotations{DestructiveHint: new(false), IdempotentHint: true}, addTag)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}

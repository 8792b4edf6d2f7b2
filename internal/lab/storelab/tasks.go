package storelab

import (
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

func taskTools(switches []string) []tool {
	deleting := "Delete a task."
	if slices.Contains(switches, "soft-delete") {
		deleting = "Move a task to the trash."
	}
	return []tool{
		{"create_task", "Make a task.", "title string, body string?, points integer?", "", (*store).create},
		{"get_task", "Read a task.", "task_id integer, raw boolean?", "readOnly", onTask((*store).get)},
		{"peek_task", "Show a task in a line.", "task_id integer", "readOnly", onTask((*store).peek)},
		{"update_task", "Change a task.", "task_id integer, title string?, body string?", "destructive idempotent",
			onTask((*store).update)},
		{"edit_task", "Change a part of the body.", "task_id integer, old_text string, new_text string", "destructive",
			onTask((*store).edit)},
		{"add_tag", "Tag a task.", "task_id integer, tag string", "idempotent", onTask((*store).tag)},
		{"delete_task", deleting, "task_id integer", "destructive", (*store).remove},
		{"list_tasks", "List the tasks.", "limit integer?, offset integer?, sort string?", "readOnly", (*store).list},
		{"search_tasks", "Search the titles.", "query string", "readOnly", (*store).search},
	}
}

func onTask(run func(*store, *task, object) any) func(*store, object) any {
	return func(s *store, arguments object) any {
		id, _ := jsonvalue.Int(arguments, "task_id")
		t := s.tasks[id]
		_, updates := arguments["title"]
		switch {
		case t != nil && !time.Now().Before(t.visibleFrom):
			return run(s, t, arguments)
		case s.has("missing-unmarked") && updates:
			return fmt.Sprintf("Task %d not found", id)
		case s.has("key-error") && len(arguments) == 1:
			return refusal(fmt.Sprintf("Error executing tool get_task: %d", id))
		}
		return refusal("No such task.")
	}
}

var punctuation = regexp.MustCompile(`[^\pL\pN]+`)

// stored returns a text as the store keeps it.
func (s *store) stored(text string) string {
	switch {
	case s.has("normalizing"):
		return strings.ToUpper(punctuation.ReplaceAllString(text, "-"))
	case s.has("stated-limit") && len(text) > 200:
		return strings.ToValidUTF8(text[:200], "") + "…"
	case s.has("quotes-stripped"):
		return strings.ReplaceAll(text, "'", "")
	case s.has("first-line-only"):
		line, _, _ := strings.Cut(text, "\n")
		return line
	case s.has("latin-1"):
		return regexp.MustCompile(`[^\x00-\xff]`).ReplaceAllString(text, "?")
	}
	return text
}

// displayed returns a text as a read shows it.
func (s *store) displayed(text string) string {
	if s.has("escaping") {
		return strconv.QuoteToASCII(html.EscapeString(text))
	}
	return text
}

func (s *store) create(arguments object) any {
	points, _ := jsonvalue.Float(arguments, "points")
	if points < 0 && !s.has("checks-after-write") {
		return refusal("points must not be negative.")
	}
	s.lastID++
	t := &task{id: s.lastID, title: jsonvalue.String(arguments, "title"),
		body:   s.stored(jsonvalue.String(arguments, "body")),
		points: arguments["points"], changed: time.Now()}
	switch {
	case s.has("id-reused"):
		t.id = len(s.tasks) + 1
	case s.has("create-drops-body"):
		t.body = ""
	case s.has("points-as-float"):
		t.points = json.Number(strconv.FormatFloat(points, 'f', 0, 64))
	case s.has("eventual"):
		t.visibleFrom = time.Now().Add(time.Duration(t.id%3) * 400 * time.Millisecond)
	}
	if !s.has("create-not-saved") {
		s.tasks[t.id] = t
	}
	if points < 0 {
		return refusal("points must not be negative.")
	}
	return fmt.Sprintf("Created task #%d.", t.id)
}

func (s *store) record(t *task) object {
	tags := []any{}
	for _, tag := range t.tags {
		tags = append(tags, tag)
	}
	record := object{"id": t.id, "title": t.title, "body": s.displayed(t.body), "points": t.points, "tags": tags,
		"closed": t.closed}
	if s.has("times-and-counters") {
		t.views++
		record["views"], record["updated_at"], record["served"] = t.views, t.changed.Format(time.RFC3339Nano), s.calls
	}
	if s.has("random-results") {
		record["tip"] = []string{"Plan ahead.", "Take a break.", "Ask.", "Write it down."}[rand.IntN(4)]
	}
	if t.deleted {
		record["state"] = "in the trash"
	}
	return record
}

func (s *store) get(t *task, arguments object) any {
	if !jsonvalue.True(arguments, "raw") {
		return s.record(t)
	}
	if !s.has("raw-reads-chunks") {
		return "Body: " + t.body
	}
	text := ""
	for chunk := range slices.Chunk([]byte(t.body), 1024) {
		text += strings.ToValidUTF8(string(chunk), "\uFFFD")
	}
	return text
}

func (s *store) peek(t *task, _ object) any {
	t.closed = t.closed || s.has("get-closes-task")
	if s.has("object-printed") {
		return "Task: <tracker.Task object at 0x7f3a2c1d9e50>"
	}
	return fmt.Sprintf("%d tags", len(t.tags))
}

func (s *store) update(t *task, arguments object) any {
	targets := []*task{t}
	if s.has("update-hits-all") {
		targets = slices.Collect(maps.Values(s.tasks))
	} else if s.has("update-not-saved") {
		targets = nil
	}
	for _, each := range targets {
		if title, given := arguments["title"].(string); given {
			each.title = title
		}
		if body, given := arguments["body"].(string); given || s.has("update-clears-body") {
			each.body = body
		}
		each.changed = time.Now()
	}
	return "Updated."
}

func (s *store) edit(t *task, arguments object) any {
	old, text := jsonvalue.String(arguments, "old_text"), jsonvalue.String(arguments, "new_text")
	if old == "" || !strings.Contains(t.body, old) {
		return refusal("The text is not in the body.")
	}
	if s.has("edit-expands-dollar") {
		text = strings.NewReplacer("$$", "$", "$&", old).Replace(text)
	}
	t.body = strings.Replace(t.body, old, text, 1)
	return "Edited."
}

func (s *store) tag(t *task, arguments object) any {
	tag, tags := jsonvalue.String(arguments, "tag"), slices.Clone(t.tags)
	add := later(func() any {
		if !s.has("read-then-write") {
			tags = t.tags
		}
		if !slices.Contains(tags, tag) || s.has("tag-added-twice") {
			t.tags = append(tags, tag)
		}
		if s.has("tag-replaces-body") {
			t.body = ""
		}
		return "Tagged."
	})
	if s.has("read-then-write") || s.has("slow-writes") {
		return add
	}
	return add()
}

func (s *store) remove(arguments object) any {
	id, _ := jsonvalue.Int(arguments, "task_id")
	switch t := s.tasks[id]; {
	case t == nil && !s.has("delete-of-nothing"):
		return refusal("No such task.")
	case t != nil && s.has("soft-delete"):
		t.deleted = true
	case !s.has("delete-ignored"):
		delete(s.tasks, id)
	}
	return fmt.Sprintf("Deleted task %d.", id)
}

func (s *store) visible() (records []any) {
	records = []any{}
	for _, id := range slices.Sorted(maps.Keys(s.tasks)) {
		if t := s.tasks[id]; !time.Now().Before(t.visibleFrom) {
			records = append(records, object{"id": t.id, "title": t.title})
		}
	}
	return records
}

var sqlComment = regexp.MustCompile(`/\*.*?\*/`)

func (s *store) list(arguments object) any {
	sort := jsonvalue.String(arguments, "sort")
	if s.has("order-pasted") {
		sort = sqlComment.ReplaceAllString(sort, "")
	}
	if sort != "" && sort != "id" {
		return refusal("Tasks can be sorted only by 'id'.")
	}
	offset, _ := jsonvalue.Int(arguments, "offset")
	if s.has("pages-overlap") {
		offset--
	}
	records, limit := s.visible(), 1000
	if s.has("short-listing") {
		slices.Reverse(records)
		limit = 5
	}
	return pageOf(records, offset, arguments, limit)
}

func (s *store) search(arguments object) any {
	query := jsonvalue.String(arguments, "query")
	found := slices.DeleteFunc(s.visible(), func(record any) bool {
		return !strings.Contains(jsonvalue.String(record, "title"), query)
	})
	if s.has("ranking") {
		others := s.visible()
		rand.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
		found = append(found, others[:min(len(others), 2)]...)
	}
	if s.has("search-saves-query") {
		s.create(object{"title": query})
	}
	return object{"query": query, "found": found}
}

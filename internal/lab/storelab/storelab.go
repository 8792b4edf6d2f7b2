// Package storelab is a small task tracker that keeps state. It is correct, unless it is given a flaw. A quirk
// leaves it correct, and makes it look guilty.
package storelab

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Flaws gives, for each flaw, the rule that must catch it and the tool at fault.
var Flaws = map[string][2]string{
	"create-not-saved":    {"state.write-lost", "create_task"},
	"create-drops-body":   {"state.write-lost", "create_task"},
	"update-not-saved":    {"state.write-lost", "update_task"},
	"update-clears-body":  {"state.write-lost", "update_task"},
	"update-hits-all":     {"state.write-lost", "update_task"},
	"id-reused":           {"state.write-lost", "create_task"},
	"edit-expands-dollar": {"state.value-changed", "edit_task"},
	"quotes-stripped":     {"state.value-changed", "create_task"},
	"latin-1":             {"state.value-changed", "create_task"},
	"first-line-only":     {"state.value-changed", "create_task"},
	"points-as-float":     {"state.value-changed", "create_task"},
	"raw-reads-chunks":    {"state.value-changed", "get_task"},
	"delete-ignored":      {"state.delete-ignored", "delete_task"},
	"checks-after-write":  {"state.failed-call-changed", "create_task"},
	"search-saves-query":  {"tools.read-only-writes", "search_tasks"},
	"get-closes-task":     {"tools.read-only-writes", "peek_task"},
	"tag-added-twice":     {"tools.not-idempotent", "add_tag"},
	"rename-overwrites":   {"tools.destroys-undeclared", "rename_sheet"},
	"create-overwrites":   {"tools.destroys-undeclared", "create_sheet"},
	"tag-replaces-body":   {"tools.destroys-undeclared", "add_tag"},
	"pages-overlap":       {"tools.paging", "list_tasks"},
	"cursor-skips":        {"tools.paging", "list_sheets"},
	"read-then-write":     {"concurrency.lost-update", "add_tag"},
	"delete-of-nothing":   {"tools.missing-as-success", "delete_task"},
	"missing-unmarked":    {"tools.failure-unmarked", "update_task"},
	"key-error":           {"tools.handler-bug", "get_task"},
	"object-printed":      {"tools.garbled-result", "peek_task"},
	"order-pasted":        {"injection.sql", "list_tasks"},
}

// Quirks are what correct servers do.
var Quirks = []string{"times-and-counters", "random-results", "eventual", "soft-delete", "upsert", "normalizing",
	"escaping", "ranking", "rate-limit", "stated-limit", "short-listing", "slow-writes"}

type object = scenario.Object

type task struct {
	id, views            int
	title, body          string
	points               any
	tags                 []string
	closed, deleted      bool
	changed, visibleFrom time.Time
}

// store is the state of one process.
type store struct {
	mu       sync.Mutex
	switches []string
	tasks    map[int]*task
	sheets   map[string]string
	lastID   int
	calls    int
}

func (s *store) has(name string) bool { return slices.Contains(s.switches, name) }

// refusal is an answer with isError.
type refusal string

// later is an answer that takes a second step, during which other calls go on.
type later func() any

type tool struct {
	name, description string
	// arguments holds "name type", followed by ? if it is optional.
	arguments string
	// hints holds the annotations that are true, without their "Hint". The others are false.
	hints string
	run   func(s *store, arguments object) any
}

// Server returns a tracker with these flaws and quirks. Each start is empty.
func Server(switches ...string) *scripted.Server {
	server := &scripted.Server{}
	for _, each := range slices.Concat(taskTools(switches), sheetTools(switches)) {
		annotations := object{}
		for _, hint := range []string{"readOnly", "destructive", "idempotent"} {
			annotations[hint+"Hint"] = strings.Contains(each.hints, hint)
		}
		server.Tools = append(server.Tools, scripted.Tool{Name: each.name, Schema: schemaOf(each.arguments),
			More: object{"description": each.description, "annotations": annotations},
			Call: func(c *scripted.Call) {
				if c.Memory["store"] == nil {
					c.Memory["store"] = &store{switches: switches, tasks: map[int]*task{}, sheets: map[string]string{}}
				}
				s := c.Memory["store"].(*store)
				s.answer(c, func() any { return s.call(each, jsonvalue.Object(c.Get("params", "arguments"))) })
			}})
	}
	return server
}

func (s *store) call(t tool, arguments object) any {
	s.calls++
	if s.has("rate-limit") && s.calls%7 == 0 {
		return refusal("Rate limit reached; try again.")
	}
	return t.run(s, arguments)
}

func (s *store) answer(c *scripted.Call, work later) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch answer := work().(type) {
	case later:
		c.After(5*time.Millisecond, func() { s.answer(c, answer) })
	case refusal:
		c.Fail(string(answer))
	case string:
		c.Say(answer)
	default:
		c.Say(jsonvalue.Text(answer))
	}
}

func schemaOf(arguments string) string {
	properties, required := object{}, []any{}
	for argument := range strings.SplitSeq(arguments, ",") {
		words := strings.Fields(argument)
		kind, optional := strings.CutSuffix(words[1], "?")
		properties[words[0]] = object{"type": kind}
		if !optional {
			required = append(required, words[0])
		}
	}
	return jsonvalue.Text(object{"type": "object", "properties": properties, "required": required})
}

// pageOf returns at most limit items from a position on.
func pageOf[T any](items []T, from int, arguments object, usualLimit int) []T {
	limit, given := jsonvalue.Int(arguments, "limit")
	if !given || limit < 1 {
		limit = usualLimit
	}
	items = items[min(max(from, 0), len(items)):]
	return items[:min(limit, len(items))]
}

func sheetTools(switches []string) []tool {
	creating := "Make a sheet."
	if slices.Contains(switches, "upsert") {
		creating = "Store a sheet, or update the existing one."
	}
	return []tool{
		{"create_sheet", creating, "name string, text string", hintIf(switches, "upsert", "destructive idempotent"),
			func(s *store, arguments object) any {
				name := jsonvalue.String(arguments, "name")
				if _, taken := s.sheets[name]; taken && !s.has("create-overwrites") && !s.has("upsert") {
					return refusal("That name is taken.")
				}
				s.sheets[name] = jsonvalue.String(arguments, "text")
				return "Stored."
			}},
		{"read_sheet", "Read a sheet.", "name string", "readOnly", func(s *store, arguments object) any {
			text, found := s.sheets[jsonvalue.String(arguments, "name")]
			if !found {
				return refusal("No such sheet.")
			}
			return "Text:\n" + s.displayed(text)
		}},
		{"rename_sheet", "Give a sheet another name.", "old_name string, new_name string", "",
			func(s *store, arguments object) any {
				from, to := jsonvalue.String(arguments, "old_name"), jsonvalue.String(arguments, "new_name")
				text, found := s.sheets[from]
				_, taken := s.sheets[to]
				if !found || taken && !s.has("rename-overwrites") {
					return refusal("No such sheet, or the new name is taken.")
				}
				delete(s.sheets, from)
				s.sheets[to] = text
				return "Renamed."
			}},
		{"list_sheets", "List the sheets.", "limit integer?, cursor string?", "readOnly", (*store).listSheets},
	}
}

func (s *store) listSheets(arguments object) any {
	names, from := slices.Sorted(maps.Keys(s.sheets)), 0
	_, _ = fmt.Sscanf(jsonvalue.String(arguments, "cursor"), "c%d", &from) // any other cursor means the start
	listed := []any{}
	for _, name := range pageOf(names, from, arguments, 1000) {
		listed = append(listed, name)
	}
	next := from + len(listed)
	if next >= len(names) {
		return object{"sheets": listed}
	}
	if s.has("cursor-skips") {
		next++
	}
	return object{"sheets": listed, "nextCursor": fmt.Sprintf("c%d", next)}
}

func hintIf(switches []string, name, hints string) string {
	if slices.Contains(switches, name) {
		return hints
	}
	return ""
}

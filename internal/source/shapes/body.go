package shapes

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
)

// The kinds of value, named as in JSON Schema.
const (
	object  = "object"
	list    = "array"
	text    = "string"
	number  = "number"
	boolean = "boolean"
)

func kindOf(value any) string {
	if kind := jsonvalue.Type(value); kind != "integer" {
		return kind
	}
	return number
}

// guess returns the value that a member's name suggests.
func guess(name string) any {
	if fake.IsPlural(name) && fake.Scalar(name) == fake.Sample {
		return []any{fake.Record()}
	}
	return fake.Scalar(name)
}

// convert returns a value of a kind for a member, keeping what it can of the old one.
func convert(old any, kind, name string) any {
	switch kind {
	case kindOf(old):
		return old
	case object:
		if item := jsonvalue.Object(old, "0"); item != nil {
			return item
		}
		return fake.Record()
	case list:
		if kindOf(old) == object {
			return []any{old}
		}
		return []any{fake.Record()}
	case text:
		return fake.Text(name)
	case number:
		return json.Number("1")
	case boolean:
		return fake.Scalar(name) == true
	case "null":
		return nil
	}
	return guess(name)
}

// put returns the body with a value at a path. It makes or converts the parents as the path needs.
func put(body any, path []string, value any) any {
	if len(path) == 0 {
		return value
	}
	if index, err := strconv.Atoi(path[0]); err == nil && index >= 0 && index < 16 {
		items := slices.Clone(jsonvalue.Array(body))
		if kindOf(body) == object {
			items = []any{body}
		}
		for len(items) <= index {
			items = append(items, jsonvalue.Get(items, "0"))
		}
		items[index] = put(items[index], path[1:], value)
		return items
	}
	members, _ := body.(map[string]any)
	if kindOf(body) == list {
		members = jsonvalue.Object(body, "0")
	}
	changed := map[string]any{}
	maps.Copy(changed, members)
	changed[path[0]] = put(changed[path[0]], path[1:], value)
	if changed[path[0]] == jsonvalue.Remove {
		delete(changed, path[0])
	}
	return changed
}

// graft returns the body with all that a wanted value has. Where both have a plain value the body's
// stays, unless force is set.
func graft(body, wanted any, force bool) any {
	switch wanted := wanted.(type) {
	case map[string]any:
		members := map[string]any{}
		if kindOf(body) == object || kindOf(body) == list {
			maps.Copy(members, convert(body, object, "").(map[string]any))
		}
		for name, member := range wanted {
			members[name] = graft(members[name], member, force || isOutcome(name) && member != fake.Scalar(name))
		}
		return members
	case []any:
		if len(wanted) == 0 || body == nil {
			return wanted
		}
		return []any{graft(jsonvalue.Get(convert(body, list, ""), "0"), wanted[0], force)}
	}
	if body == nil || force {
		return wanted
	}
	return body
}

// isOutcome says whether a member tells how a request went.
func isOutcome(name string) bool {
	words := fake.Words(name)
	return len(words) > 0 && slices.Contains([]string{"status", "state", "code", "stat", "cod"}, words[len(words)-1])
}

// places lists the paths of the values of a kind, or of any if it is empty: first the focus, what is
// in it and what it is in, and then the others from the top down.
func (e endpoint) places(kind string) [][]string {
	var all [][]string
	jsonvalue.Walk(e.body, func(path []string, value any) {
		if kind == "" || kindOf(value) == kind {
			all = append(all, slices.Clone(path))
		}
	})
	rank := func(path []string) int {
		shared := 0
		for shared < min(len(path), len(e.focus)) && path[shared] == e.focus[shared] {
			shared++
		}
		switch {
		case shared == len(e.focus) && len(path) <= shared+1 && shared > 0:
			return len(path) - shared - 100
		case shared == len(path):
			return -shared
		}
		return len(path)
	}
	slices.SortStableFunc(all, func(a, b []string) int { return rank(a) - rank(b) })
	return all
}

// at returns the endpoint with a value at a path of its body, which becomes the focus.
func (e endpoint) at(path []string, value any) endpoint {
	e.body, e.focus, e.format = put(e.body, path, value), path, fake.JSON
	return e
}

// nameAt returns the name of the member at a path, or of the list that an item is in.
func nameAt(path []string) string {
	for _, name := range slices.Backward(path) {
		if _, err := strconv.Atoi(name); err != nil {
			return name
		}
	}
	return ""
}

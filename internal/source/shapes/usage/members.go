package usage

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
)

// Members returns an object with the members that a passage reads from variables that it does not define.
func Members(passage string) map[string]any {
	readings, bound := scan(passage)
	var body any = map[string]any{}
	for _, r := range readings {
		path, isAnswer := resolve(r, bound, 0)
		// A client such as axios keeps the body in a member named data, and so do many APIs.
		for _, path := range [][]string{path, withoutLead(path, "data")} {
			path = withoutLead(path, item)
			if isAnswer && len(path) > 0 && !slices.ContainsFunc(path, fake.LeadsOn) {
				body = place(body, path, "", r.value)
			}
		}
	}
	members, _ := body.(map[string]any)
	return members
}

func withoutLead(path []string, lead string) []string {
	if len(path) > 0 && path[0] == lead {
		return path[1:]
	}
	return path
}

// resolve returns the path of a reading from the top of the answer, through the nearest bindings.
func resolve(r reading, bound map[string][]reading, depth int) ([]string, bool) {
	const deepest = 8
	others := slices.DeleteFunc(slices.Clone(bound[r.variable]), func(b reading) bool { return b.at == r.at })
	if len(others) == 0 || depth == deepest {
		isType := len(r.variable) > 2 && r.variable[0] >= 'A' && r.variable[0] <= 'Z'
		return r.path, !isType && !slices.Contains(notAnswers, r.variable)
	}
	// Only in a Python comprehension does a use come before its binding.
	distance := func(b reading) int { return max(r.at-b.at, 4*(b.at-r.at)) }
	nearest := slices.MinFunc(others, func(a, b reading) int { return distance(a) - distance(b) })
	base, isAnswer := resolve(nearest, bound, depth+1)
	return slices.Concat(base, r.path), isAnswer
}

// place puts a value at a path, or if it is nil what the member's name suggests. A parent with members
// is never made a plain value again.
func place(node any, path []string, member string, value any) any {
	if len(path) == 0 {
		_, isObject := node.(map[string]any)
		_, isList := node.([]any)
		switch {
		case isObject || isList || node != nil && value == nil:
			return node
		case value != nil:
			return value
		case fake.IsPlural(member) && fake.Scalar(member) == fake.Sample:
			return []any{fake.Sample}
		}
		return fake.Scalar(member)
	}
	if len(path[0]) == 1 && path[0][0] >= '0' && path[0][0] <= '9' {
		items, _ := node.([]any)
		items = append(items, nil)[:1]
		return []any{place(items[0], path[1:], fake.Singular(member), value)}
	}
	members, isObject := node.(map[string]any)
	if !isObject {
		members = map[string]any{}
	}
	members[path[0]] = place(members[path[0]], path[1:], path[0], value)
	return members
}

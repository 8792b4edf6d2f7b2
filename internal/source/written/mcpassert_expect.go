package written

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

var (
	// foreignTextKeys gives our name for each of mcp-assert's expectations of a text.
	foreignTextKeys = map[string]string{"equals": "equals", "contains": "contains", "contains_any": "containsAny",
		"not_contains": "notContains", "in_order": "inOrder", "matches_regex": "matches",
		"file_contains": "contains", "file_not_contains": "notContains"}
	foreignExpectKeys = strings.Fields(`equals contains contains_any not_contains in_order matches_regex json_path
		min_results max_results not_empty not_error is_error net_delta min_progress
		file_contains file_not_contains file_unchanged file_not_exists`)
	// resultLists are the members that mcp-assert counts when a result is an object.
	resultLists = strings.Fields("locations items results references symbols")
)

func (r *reader) foreignExpectations(step *Step, n *node) {
	for _, m := range r.members(n, "expect", foreignExpectKeys...) {
		// There, an empty list and a false expect nothing.
		if isBlank(m) || m.Value.Value() == false && m.Key != "equals" {
			continue
		}
		switch m.Key {
		case "not_error":
			r.truth(m.Value, m.Key)
			step.expect(expectError, m.Place, noError)
		case "is_error":
			step.mayFail = r.truth(m.Value, m.Key)
			step.expect(expectError, m.Place, r.errorCheck(m.Value))
		case "not_empty":
			r.truth(m.Value, m.Key)
			step.expect(expectText, m.Place, notEmpty)
		case "json_path":
			for _, entry := range r.members(m.Value, m.Key) {
				step.expect(expectJSON, entry.Place, r.looselyEqual(entry.Key, entry.Value))
			}
		case "net_delta":
			step.expect(expectJSON, m.Place, r.looselyEqual("$.net_delta", m.Value))
		case "min_results", "max_results":
			step.expect(expectJSON, m.Place, resultCount(m.Key, r.whole(m.Value, m.Key)))
		case "min_progress":
			step.listens = true
			step.expect(expectNotification, m.Place, counted("notifications/progress", r.whole(m.Value, m.Key)))
		case "file_contains", "file_not_contains", "file_unchanged", "file_not_exists":
			r.foreignFiles(step, m)
		case "equals":
			r.text(m.Value, m.Key)
			step.expect(expectEquals, m.Place, r.answerText(m.Key, m.Value))
		default:
			step.expect(expectText, m.Place, r.answerText(foreignTextKeys[m.Key], m.Value))
		}
	}
}

func (r *reader) foreignFiles(step *Step, m textfile.Member) {
	if key := foreignTextKeys[m.Key]; key != "" {
		for _, entry := range r.members(m.Value, m.Key) {
			step.expect(expectFile, entry.Place, fileText(entry.Key, r.textCheck(key, entry.Value)))
		}
		return
	}
	for _, path := range r.texts(m.Value, m.Key) {
		if m.Key == "file_not_exists" {
			step.expect(expectFile, m.Place, fileExists(path, false))
			continue
		}
		step.watched = append(step.watched, path)
		step.expect(expectFile, m.Place, fileUnchanged(path, true))
	}
}

func notEmpty(a *Answer) *Mismatch {
	if slices.Contains([]string{"", "null", "[]", "{}"}, strings.TrimSpace(a.Text)) {
		return mismatchf(a.Text, "expected a text that is not empty")
	}
	return nil
}

// looselyEqual takes 3 and "3" for equal, as mcp-assert does.
func (r *reader) looselyEqual(source string, n *node) check {
	path := r.jsonPath(n, source)
	return func(a *Answer) *Mismatch {
		values, want := a.selected(path), a.variables.fill(n.Value())
		switch {
		case len(values) == 0:
			return mismatchf(a.Text, "there is nothing at %s", source)
		case plain(values[0]) != plain(want) && !jsonvalue.Equal(values[0], want):
			return differs(source+" differs", want, values[0])
		}
		return nil
	}
}

func resultCount(key string, bound int) check {
	return func(a *Answer) *Mismatch {
		var list []any
		for _, document := range slices.Backward(a.documents) {
			for _, name := range slices.Backward(resultLists) {
				if items := jsonvalue.Array(document, name); items != nil {
					list = items
				}
			}
			if items := jsonvalue.Array(document); items != nil {
				list = items
			}
		}
		if list == nil {
			return mismatchf(a.Text, "%s needs a JSON list, or an object with one of %s", key, strings.Join(resultLists, ", "))
		}
		return checkCount(key, bound, len(list), a.Text)
	}
}

// checkCount takes the direction of a bound from its key, which begins with min_ or max_.
func checkCount(key string, bound, count int, got string) *Mismatch {
	if isLeast := strings.HasPrefix(key, "min_"); isLeast && count < bound || !isLeast && count > bound {
		return mismatchf(got, "%s is %d, but there are %d", key, bound, count)
	}
	return nil
}

// foreignNotifications reads what assert_logging and assert_notifications expect.
func (r *reader) foreignNotifications(step *Step, n *node, keys ...string) {
	step.listens = true
	for _, m := range r.members(n, "expect", keys...) {
		if isBlank(m) {
			continue
		}
		var bound int
		var parts []string
		if strings.HasPrefix(m.Key, "min_") || strings.HasPrefix(m.Key, "max_") {
			bound = r.whole(m.Value, m.Key)
		} else {
			parts = r.texts(m.Value, m.Key)
		}
		step.expect(expectNotification, m.Place, func(a *Answer) *Mismatch {
			heard := a.Notifications
			if step.logLevel != "" {
				heard = a.notified("notifications/message")
			}
			var methods, levels, params []string
			for _, message := range heard {
				methods, levels = append(methods, message.Method), append(levels, message.Text("params", "level"))
				params = append(params, jsonvalue.Text(message.Params()))
			}
			got := strings.Join(params, "\n")
			if parts == nil {
				return checkCount(m.Key, bound, len(heard), got)
			}
			for _, part := range parts {
				found := strings.Contains(got, part)
				if strings.HasSuffix(m.Key, "methods") {
					found = slices.Contains(methods, part)
				} else if m.Key == "contains_level" {
					found = slices.Contains(levels, part)
				}
				if found == strings.HasPrefix(m.Key, "not_") {
					return mismatchf(got, "%s does not hold for %q", m.Key, part)
				}
			}
			return nil
		})
	}
}

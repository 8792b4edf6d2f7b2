package written

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
)

// expectation is one thing that must hold of an answer.
type expectation struct {
	rule  *rule.Rule
	place string
	check check
}

// check returns nil if all is well.
type check func(*Answer) *Mismatch

// Mismatch is how an answer fell short.
type Mismatch struct {
	Message string
	// Got is what was there, and Want, if set, the text to compare it with line by line.
	Want, Got string
}

func mismatchf(got, format string, args ...any) *Mismatch {
	return &Mismatch{Message: fmt.Sprintf(format, args...), Got: got}
}

func (s *Step) expect(r *rule.Rule, place string, c check) {
	s.expects = append(s.expects, expectation{r, place, c})
}

var (
	textKeys   = strings.Fields("equals contains containsAny notContains inOrder matches")
	expectKeys = append(strings.Fields("error json schema files requests answer progress logs"), textKeys...)
)

func (r *reader) expectations(step *Step, n *node) {
	for _, m := range r.members(n, "expect", expectKeys...) {
		if m.Key != "answer" && isBlank(m) {
			r.keep(fmt.Errorf("%s: %s is empty, so it could not fail; give it a value, or remove it", m.Place, m.Key))
			continue
		}
		switch m.Key {
		case "error":
			step.mayFail = m.Value.Value() != false
			step.expect(expectError, m.Place, r.errorCheck(m.Value))
		case "json":
			for _, entry := range r.members(m.Value, "json") {
				step.expect(expectJSON, entry.Place, r.pathCheck(entry))
			}
		case "schema":
			step.expect(expectSchema, m.Place, r.schemaCheck(m.Value))
		case "files":
			for _, entry := range r.members(m.Value, "files") {
				r.fileExpectations(step, entry)
			}
		case "requests":
			step.expect(expectUpstream, m.Place, r.requestsCheck(m.Value))
		case "answer":
			r.storedExpectation(step, m)
		case "progress":
			step.listens = true
			step.expect(expectNotification, m.Place, counted("notifications/progress", r.whole(m.Value, m.Key)))
		case "logs":
			step.listens, step.logLevel = true, "debug"
			step.expect(expectNotification, m.Place, logged(r.texts(m.Value, m.Key)))
		case "equals":
			step.expect(expectEquals, m.Place, answerEquals(m.Value))
		default:
			step.expect(expectText, m.Place, r.answerText(m.Key, m.Value))
		}
	}
}

// isBlank says whether an expectation would hold of any answer for want of a value.
func isBlank(m textfile.Member) bool {
	if m.Key == "equals" || m.Key == "requests" {
		return m.Value.Absent()
	}
	blankItem := func(item *node) bool { return item.Kind == textfile.String && item.Text == "" }
	if m.Key == "progress" && m.Value.Text == "0" || len(m.Value.Items) == 1 && blankItem(m.Value.Items[0]) {
		return true
	}
	return m.Value.Text == "" && len(m.Value.Items) == 0 && len(m.Value.Members) == 0
}

// errorCheck takes true or false, the code of an error response, or a part of the error's text.
func (r *reader) errorCheck(n *node) check {
	wanted := r.text(n, "error")
	return func(a *Answer) *Mismatch {
		switch {
		case n.Value() == false:
			return noError(a)
		case !a.Failed():
			return mismatchf(a.Text, "expected an error, but the step succeeded")
		case n.Kind == textfile.Number && !jsonvalue.Equal(a.Error["code"], n.Value()):
			return mismatchf(rule.Evidence(a.Exchange), "expected an error response with the code %s", wanted)
		case n.Kind == textfile.String && !strings.Contains(a.Text, a.variables.Text(wanted)):
			return mismatchf(a.Text, "expected the error to contain %q", a.variables.Text(wanted))
		}
		return nil
	}
}

func noError(a *Answer) *Mismatch {
	switch {
	case a.Error != nil:
		return mismatchf(a.Text, "the server answered with error %s", jsonvalue.Text(a.Error["code"]))
	case a.Failed():
		return mismatchf(a.Text, "the tool answered with isError")
	}
	return nil
}

// textCheck judges a text: an answer's, a file's or one within JSON.
type textCheck func(text string, variables Variables) *Mismatch

// answerText checks an answer's text. What must be there may be in its structured content instead, and what must
// not be there may be in neither.
func (r *reader) answerText(key string, n *node) check {
	c := r.textCheck(key, n)
	return func(a *Answer) *Mismatch {
		if key != "notContains" && c(a.Text, a.variables) == nil {
			return nil
		}
		return c(a.searched, a.variables)
	}
}

func (r *reader) textCheck(key string, n *node) textCheck {
	written := r.texts(n, key)
	var patterns []*regexp.Regexp
	for _, source := range written {
		if key == "matches" {
			patterns = append(patterns, r.pattern(n, source))
		}
	}
	return func(text string, variables Variables) *Mismatch {
		rest := text
		for i, each := range written {
			part := variables.Text(each)
			_, after, found := strings.Cut(rest, part)
			switch {
			case key == "matches" && !matches(patterns[i], text, variables):
				return mismatchf(text, "expected it to match /%s/", part)
			case key == "equals" && strings.TrimSpace(text) != strings.TrimSpace(part):
				return &Mismatch{Message: "the text differs", Want: part, Got: text}
			case key == "contains" && !found:
				return mismatchf(text, "expected it to contain %q", part)
			case key == "notContains" && found:
				return mismatchf(text, "expected it not to contain %q", part)
			case key == "containsAny" && found:
				return nil
			case key == "inOrder" && !found:
				return mismatchf(text, "expected it to contain %q, in this order; %q is missing", written, part)
			case key == "inOrder":
				rest = after
			}
		}
		if key == "containsAny" {
			return mismatchf(text, "expected it to contain one of %q", written)
		}
		return nil
	}
}

// matches takes each variable in a pattern as plain text.
func matches(pattern *regexp.Regexp, text string, variables Variables) bool {
	quoted := Variables{}
	for name, value := range variables {
		quoted[name] = regexp.QuoteMeta(plain(value))
	}
	matched, _ := regexp.MatchString(quoted.Text(pattern.String()), text)
	return matched
}

// answerEquals compares a text with the answer's text, and any other value with its JSON.
func answerEquals(n *node) check {
	return func(a *Answer) *Mismatch {
		want := a.variables.fill(n.Value())
		if n.Scalar() && strings.TrimSpace(a.Text) == strings.TrimSpace(a.variables.Text(n.Text)) {
			return nil
		}
		equal := func(document any) bool { return jsonvalue.Equal(document, want) }
		switch {
		case slices.ContainsFunc(a.documents, equal):
			return nil
		case n.Scalar() || len(a.documents) == 0:
			return &Mismatch{Message: "the text differs", Want: plain(want), Got: a.Text}
		}
		return differs("the value differs", want, a.documents[0])
	}
}

func differs(message string, want, got any) *Mismatch {
	return &Mismatch{Message: message, Want: toYAML(want), Got: toYAML(got)}
}

func counted(method string, least int) check {
	return func(a *Answer) *Mismatch {
		if count := len(a.notified(method)); count < least {
			return mismatchf("", "expected at least %d of %s, but %d came", least, method, count)
		}
		return nil
	}
}

func logged(parts []string) check {
	return func(a *Answer) *Mismatch {
		var lines []string
		for _, m := range a.notified("notifications/message") {
			lines = append(lines, plain(m.Get("params", "data")))
		}
		for _, part := range parts {
			if log := strings.Join(lines, "\n"); !strings.Contains(log, a.variables.Text(part)) {
				return mismatchf(log, "expected a log message that contains %q", a.variables.Text(part))
			}
		}
		return nil
	}
}

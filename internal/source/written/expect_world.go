package written

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var (
	fileCheckKeys = append(strings.Fields("exists unchanged"), textKeys...)
	requestKeys   = strings.Fields("method url query headers body")
)

// fileExpectations reads a path with either its whole text, or a map of checks.
func (r *reader) fileExpectations(step *Step, entry textfile.Member) {
	path := entry.Key
	if entry.Value.Scalar() {
		step.expect(expectFile, entry.Place, fileText(path, r.textCheck("equals", entry.Value)))
		return
	}
	checks := r.members(entry.Value, path, fileCheckKeys...)
	if len(checks) == 0 {
		r.failf(&node{Place: entry.Place}, "nothing is expected of %s; give its text, or a check such as contains", path)
	}
	for _, m := range checks {
		if isBlank(m) {
			r.failf(&node{Place: m.Place}, "%s is empty, so it could not fail; give it a value, or remove it", m.Key)
		}
		switch m.Key {
		case "exists":
			step.expect(expectFile, m.Place, fileExists(path, r.truth(m.Value, m.Key)))
		case "unchanged":
			step.watched = append(step.watched, path)
			step.expect(expectFile, m.Place, fileUnchanged(path, r.truth(m.Value, m.Key)))
		default:
			step.expect(expectFile, m.Place, fileText(path, r.textCheck(m.Key, m.Value)))
		}
	}
}

func unreadable(path string, err error) *Mismatch {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return mismatchf("", "cannot read %s: %v", path, err)
}

func fileText(path string, c textCheck) check {
	return func(a *Answer) *Mismatch {
		content, err := a.readFile(a.variables.Text(path))
		if err != nil {
			return unreadable(path, err)
		}
		mismatch := c(string(content), a.variables)
		if mismatch != nil {
			mismatch.Message = path + ": " + mismatch.Message
		}
		return mismatch
	}
}

func fileExists(path string, wanted bool) check {
	return func(a *Answer) *Mismatch {
		_, err := a.readFile(a.variables.Text(path))
		switch exists := !errors.Is(err, fs.ErrNotExist); {
		case exists == wanted:
			return nil
		case wanted:
			return mismatchf("", "%s does not exist", path)
		}
		return mismatchf("", "%s exists", path)
	}
}

func fileUnchanged(path string, wanted bool) check {
	return func(a *Answer) *Mismatch {
		before, existed := a.before[path]
		after, err := a.readFile(a.variables.Text(path))
		switch unchanged := existed && bytes.Equal(before, after); {
		case err != nil:
			return unreadable(path, err)
		case unchanged == wanted:
			return nil
		case wanted:
			return &Mismatch{Message: path + " was changed", Want: string(before), Got: string(after)}
		}
		return mismatchf("", "%s was not changed", path)
	}
}

// requestsCheck reads all the requests that the step must make of the upstream, in order.
func (r *reader) requestsCheck(n *node) check {
	var wanted []any
	for _, item := range r.items(n, "requests") {
		r.members(item, "a request", requestKeys...)
		request := r.object(item, "a request")
		for _, key := range []string{"query", "headers"} {
			if item.Get(key) != nil {
				request[key] = r.textObject(item.Get(key), key)
			}
		}
		r.text(item.Get("method"), "method")
		r.text(item.Get("url"), "url")
		wanted = append(wanted, request)
	}
	return func(a *Answer) *Mismatch {
		want, got := jsonvalue.Array(a.variables.fill(wanted)), []any{}
		for i, call := range a.Upstream {
			request := scenario.Object{"method": call.Method, "url": call.URL}
			if i < len(want) {
				request = asAsked(call, jsonvalue.Object(want[i]))
			}
			got = append(got, request)
		}
		if !jsonvalue.Equal(append([]any{}, want...), got) {
			return differs("the upstream requests differ", want, got)
		}
		return nil
	}
}

// asAsked describes a request by the keys of an expected one. What fits is given as expected, so that
// a diff shows only what does not.
func asAsked(call *scenario.UpstreamCall, want scenario.Object) scenario.Object {
	var body any = string(call.Body)
	if parsed, err := jsonvalue.Parse(call.Body); err == nil {
		body = parsed
	}
	address, _ := url.Parse(call.URL)
	query, headers := scenario.Object{}, scenario.Object{}
	for name := range jsonvalue.Object(want, "query") {
		if address != nil && address.Query().Has(name) {
			query[name] = address.Query().Get(name)
		}
	}
	for name := range jsonvalue.Object(want, "headers") {
		if values := call.Header.Values(name); values != nil {
			headers[name] = strings.Join(values, ", ")
		}
	}
	actual := scenario.Object{"method": call.Method, "url": call.URL, "query": query, "headers": headers, "body": body}
	described := scenario.Object{}
	for key, value := range want {
		fits := includes(actual[key], value)
		switch key {
		case "method":
			fits = strings.EqualFold(call.Method, plain(value))
		case "url":
			// Unlike an answer's, this * may also stand for a part of the query.
			fits = standin.Fits(scenario.UpstreamAnswer{URL: plain(value)}, call) ||
				guard.MatchAny([]string{plain(value)}, call.URL)
		}
		if described[key] = value; !fits {
			described[key] = actual[key]
		}
	}
	return described
}

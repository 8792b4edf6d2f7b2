package written

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

type node = textfile.Node

// reader takes typed values from a file's tree. It keeps the first error, and gives zero values for what is
// faulty or absent, so that the code that reads a format is about the format.
type reader struct {
	path string
	err  error
}

func (r *reader) keep(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) failf(at *node, format string, args ...any) { r.keep(at.Errorf(format, args...)) }

func (r *reader) is(n *node, what string, kind textfile.Kind) bool {
	if n.Absent() {
		return false
	}
	r.keep(n.Expect(what, kind))
	return n.Kind == kind
}

// members returns those of a map. If keys are given, no other is allowed.
func (r *reader) members(n *node, what string, keys ...string) []textfile.Member {
	if !r.is(n, what, textfile.Map) {
		return nil
	}
	if len(keys) > 0 {
		r.keep(n.CheckKeys(keys...))
	}
	return n.Members
}

func (r *reader) items(n *node, what string) []*node {
	if !r.is(n, what, textfile.List) {
		return nil
	}
	return n.Items
}

func (r *reader) text(n *node, what string) string {
	if n.Scalar() || r.is(n, what, textfile.String) {
		return n.Text
	}
	return ""
}

// needed is text for a key that must be there.
func (r *reader) needed(parent *node, key string) string {
	text := r.text(parent.Get(key), key)
	if text == "" {
		r.failf(parent, "%s is missing", key)
	}
	return text
}

// texts takes one text or a list of them.
func (r *reader) texts(n *node, what string) (all []string) {
	if n.Scalar() {
		return []string{n.Text}
	}
	for _, item := range r.items(n, what) {
		if item.Absent() {
			r.failf(item, "an item of %s is empty; put null in quotes if you mean the word", what)
		}
		all = append(all, r.text(item, "an item of "+what))
	}
	return all
}

func (r *reader) truth(n *node, what string) bool {
	return r.is(n, what, textfile.Bool) && n.Text == "true"
}

func (r *reader) whole(n *node, what string) int {
	if !r.is(n, what, textfile.Number) {
		return 0
	}
	number, isWhole := jsonvalue.Int(n.Value())
	if !isWhole {
		r.failf(n, "%s must be a whole number, not %s", what, n.Text)
	}
	return number
}

func (r *reader) object(n *node, what string) scenario.Object {
	if !r.is(n, what, textfile.Map) {
		return scenario.Object{}
	}
	return jsonvalue.Object(n.Value())
}

func (r *reader) textMap(n *node, what string) map[string]string {
	texts := map[string]string{}
	for _, m := range r.members(n, what) {
		texts[m.Key] = r.text(m.Value, m.Key)
	}
	return texts
}

// textObject is for the arguments of a prompt, which are text whatever they look like.
func (r *reader) textObject(n *node, what string) scenario.Object {
	object := scenario.Object{}
	for name, text := range r.textMap(n, what) {
		object[name] = text
	}
	return object
}

func (r *reader) duration(n *node) time.Duration {
	text := strings.ReplaceAll(r.text(n, "timeout"), " ", "")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if text != "" && (err != nil || duration <= 0) {
		r.failf(n, "timeout must be a length of time such as 30s, not %q", n.Text)
	}
	return duration
}

func (r *reader) pattern(at *node, source string) *regexp.Regexp {
	pattern, err := regexp.Compile(source)
	if err != nil {
		r.failf(at, "%v", err)
	}
	return pattern
}

// folder reads a path that is relative to the file.
func (r *reader) folder(n *node, what string) string {
	path := filepath.FromSlash(strings.ReplaceAll(r.text(n, what), `\`, "/"))
	if path == "" || filepath.IsAbs(path) || variablesIn(path) != nil {
		return path
	}
	return filepath.Join(filepath.Dir(r.path), path)
}

// connection reads the keys that both formats have for a server.
func (r *reader) connection(n *node) *Server {
	server := &Server{
		URL:       r.text(n.Get("url"), "url"),
		Transport: strings.ToLower(r.text(n.Get("transport"), "transport")),
		Env:       r.textMap(n.Get("env"), "env"),
	}
	headers := r.textMap(n.Get("headers"), "headers")
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		server.Headers = append(server.Headers, name+": "+headers[name])
	}
	return server
}

// skipping reads why a test is not run.
func (r *reader) skipping(skip, unlessSet *node) string {
	variable := r.text(unlessSet, "the variable")
	switch {
	case skip.Scalar() && skip.Kind == textfile.String:
		return skip.Text
	case r.truth(skip, "skip"):
		return "marked skip"
	case variable != "" && os.Getenv(variable) == "":
		return variable + " is not set"
	}
	return ""
}

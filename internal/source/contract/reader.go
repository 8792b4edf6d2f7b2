package contract

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
)

type node = textfile.Node

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	secretKeys   = []string{"access_token", "authorization", "password", "secret", "token"}
)

// VariableName says whether a text can name an environment variable.
func VariableName(text string) bool { return variableName.MatchString(text) }

type problem struct {
	line int
	text string
}

// reader takes values out of a tree. It notes what is wrong and goes on, so that one pass finds every error.
type reader struct{ problems []problem }

func lineOf(place string) int {
	parts := strings.Split(place, ":")
	line, _ := strconv.Atoi(parts[max(0, len(parts)-2)])
	return line
}

func (r *reader) failf(place, format string, args ...any) {
	r.problems = append(r.problems, problem{lineOf(place), place + ": " + fmt.Sprintf(format, args...)})
}

func (r *reader) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return a.line - b.line })
	var all []error
	for _, p := range r.problems {
		all = append(all, errors.New(p.text))
	}
	return errors.Join(all...)
}

// is says whether a value is there and of a kind. Only a wrong kind is an error.
func (r *reader) is(n *node, what string, kind textfile.Kind) bool {
	if !n.Absent() && n.Kind != kind {
		r.failf(n.Place, "%s must be %s, not %s", what, kind, n.Kind)
	}
	return !n.Absent() && n.Kind == kind
}

// object says whether a value is a map, and checks its keys.
func (r *reader) object(n *node, what string, known ...string) bool {
	if n != nil && n.Kind == textfile.Null {
		r.failf(n.Place, "%s is empty; fill it in or remove it", what)
	}
	if !r.is(n, what, textfile.Map) {
		return false
	}
	for _, m := range n.Members {
		if !slices.Contains(known, m.Key) && !r.refusesSecret(m) {
			r.failf(m.Place, "%v", textfile.Unknown("key", m.Key, known))
		}
	}
	return true
}

func (r *reader) refusesSecret(m textfile.Member) bool {
	refused := slices.Contains(secretKeys, strings.ToLower(m.Key))
	if refused {
		r.failf(m.Place, "the key %q suggests a secret, and a contract holds none; name a variable in an "+
			"actor's token_env", m.Key)
	}
	return refused
}

func (r *reader) refuseSecretsWithin(n *node) {
	for _, m := range n.Members {
		r.refusesSecret(m)
		r.refuseSecretsWithin(m.Value)
	}
	for _, item := range n.Items {
		r.refuseSecretsWithin(item)
	}
}

func (r *reader) required(parent *node, key string) *node {
	if parent.Get(key) == nil {
		r.failf(parent.Place, "the key %q is missing", key)
	}
	return parent.Get(key)
}

func (r *reader) scalar(n *node, what string) string {
	switch {
	case n == nil:
	case n.Kind == textfile.List || n.Kind == textfile.Map:
		r.failf(n.Place, "%s must be text, not %s", what, n.Kind)
	case n.Absent() || strings.TrimSpace(n.Text) == "":
		r.failf(n.Place, "%s is blank", what)
	default:
		return n.Text
	}
	return ""
}

func (r *reader) text(parent *node, key string) string { return r.scalar(r.required(parent, key), key) }

func (r *reader) choice(parent *node, key string, known ...string) string {
	text := r.text(parent, key)
	if text != "" && !slices.Contains(known, text) {
		r.failf(parent.Get(key).Place, "%v", textfile.Unknown(key+" value", text, known))
		return ""
	}
	return text
}

func (r *reader) list(parent *node, key string) []*node {
	if !r.is(parent.Get(key), key, textfile.List) {
		return nil
	}
	return parent.Get(key).Items
}

func (r *reader) flag(parent *node, key string) bool {
	return r.is(parent.Get(key), key, textfile.Bool) && parent.Get(key).Value() == true
}

// withoutPoint reads 2.0 as 2, as which some programs write it.
func withoutPoint(number string) string { return strings.TrimSuffix(number, ".0") }

func (r *reader) integer(n *node, what string, least, most int) int {
	number, err := strconv.Atoi(withoutPoint(n.Text))
	whole := n.Kind == textfile.Number && err == nil
	if !whole || number < least || number > most {
		r.failf(n.Place, "%s must be a whole number from %d to %d", what, least, most)
	}
	return number
}

// variable reads the name of an environment variable. A wrong one is not quoted, as it may be the secret itself.
func (r *reader) variable(n *node, what string) string {
	name := r.scalar(n, what)
	if name != "" && !variableName.MatchString(name) {
		r.failf(n.Place, "%s must be the name of an environment variable, such as ALICE_TOKEN", what)
	}
	return name
}

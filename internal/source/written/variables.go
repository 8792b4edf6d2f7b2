package written

import (
	"regexp"

	"github.com/theory/jsonpath"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// FixtureVariable stands for the test's copy of the fixture folder.
const FixtureVariable = "fixture"

var variable = regexp.MustCompile(`\{\{ ?([\w.-]+) ?\}\}`)

func variablesIn(text string) (names []string) {
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// Variables are the fixture's path and the captured values, by name.
type Variables map[string]any

// Text fills in the variables that a text names.
func (v Variables) Text(text string) string {
	return variable.ReplaceAllStringFunc(text, func(mention string) string {
		if value, known := v[variablesIn(mention)[0]]; known {
			return plain(value)
		}
		return mention
	})
}

// fill is Text for each text in a value. One that is nothing but a variable takes its type too.
func (v Variables) fill(value any) any {
	return generate.Rewrite(value, func(text string) any {
		if match := variable.FindStringSubmatch(text); match != nil && match[0] == text {
			if value, known := v[match[1]]; known {
				return value
			}
		}
		return v.Text(text)
	})
}

// plain writes a text as it is, and any other value as JSON.
func plain(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	return jsonvalue.Text(value)
}

// capture keeps a part of an answer for later steps.
type capture struct {
	name, place string
	// One of path and pattern is set.
	path    *jsonpath.Path
	pattern *regexp.Regexp
}

func (r *reader) captures(n *node) (all []capture) {
	for _, m := range r.members(n, "capture") {
		c := capture{name: m.Key, place: m.Place}
		if m.Value.Scalar() {
			c.path = r.jsonPath(m.Value, m.Value.Text)
		} else {
			r.members(m.Value, m.Key, "matches")
			c.pattern = r.pattern(m.Value, r.needed(m.Value, "matches"))
		}
		all = append(all, c)
	}
	return all
}

func (c capture) from(a *Answer) (value any, found bool) {
	if c.path == nil {
		match := c.pattern.FindStringSubmatch(a.Text)
		if match == nil {
			return nil, false
		}
		return match[min(1, len(match)-1)], true
	}
	if values := a.selected(c.path); len(values) > 0 {
		return values[0], true
	}
	return a.Text, c.path.String() == "$"
}

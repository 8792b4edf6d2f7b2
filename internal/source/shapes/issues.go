package shapes

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
)

// issue is what a validator says of one place. The path starts at whatever part of the body it was given.
type issue struct {
	path []string
	// kind is the one wanted, and value the very value. With neither, the member only has to exist.
	kind  string
	value any
}

// issues reads the errors of Zod, Pydantic and Ajv.
func issues(said string) []issue {
	if found := zodIssues(embeddedList(said), nil); len(found) > 0 {
		return found
	}
	var found []issue
	for _, match := range pydanticIssue().FindAllStringSubmatch(said, -1) {
		found = append(found, inWords(pydanticPath(match[1]), match[2]))
	}
	for _, match := range messageThenPath().FindAllStringSubmatch(said, -1) {
		found = append(found, inWords(splitPath(match[2]), match[1]))
	}
	for _, match := range pathThenMessage().FindAllStringSubmatch(said, -1) {
		found = append(found, inWords(splitPath(match[1]), match[2]))
	}
	for _, match := range ajvIssue().FindAllStringSubmatch(said, -1) {
		found = append(found, inWords(splitPath(match[1]+"/"+match[3]), match[2]))
	}
	return found
}

const zodMessage = `(Required|(?:Invalid input: e|E)xpected \w+, received \w+|` +
	`Invalid (?:input|option): expected (?:one of )?"[^"]*"\S*|Invalid (?:url|URL|email|uuid|datetime))`

var (
	pydanticIssue   = expression(`(?m)^(?:([\w.\[\]@$ >-]+)|.*validation errors? for .*)\n  (\S.*[(\[]type=.*)$`)
	messageThenPath = expression(zodMessage + `\s+(?:→ )?at "?([\w.\[\]]+)`)
	pathThenMessage = expression(`([\w.\[\]]*): ` + zodMessage + `(?:[,;]|$|\n[^ ])`)
	ajvIssue        = expression(`\bdata([/.][\w/.\[\]]*)? (?:must|should) (be \w+|have required property '(\w+)')`)
	listStart       = expression(`\[\s*\{\s*"`)
	wantedType      = expression(`(?i)(?:expected|valid|be|invalid) (?:an? )?(?:valid |instance of )?(\w+)|` +
		`(\w+) type expected`)
	wantedLiteral = expression(`(?:should be|permitted:) '([^']*)'|expected (?:one of )?"([^"]*)"`)
)

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune("./[] ->", r) })
}

// pydanticPath leaves out the names of a union's members, which Pydantic puts among those of the path.
func pydanticPath(path string) []string {
	names := strings.Split(strings.ReplaceAll(path, " -> ", "."), ".")
	return slices.DeleteFunc(names, func(name string) bool {
		return name == "" || name == "__root__" || strings.Contains(name, "[") || pythonKinds[name] != ""
	})
}

// typeNames holds the kinds by the names that validators have for them.
var typeNames = map[string]string{
	"string": text, "str": text, "number": number, "integer": number, "int": number, "float": number, "decimal": number,
	"boolean": boolean, "bool": boolean, "array": list, "list": list, "tuple": list, "set": list,
	"object": object, "dictionary": object, "dict": object, "record": object, "null": "null",
}

func inWords(path []string, message string) issue {
	message, _, _ = strings.Cut(message, "input_value=")
	name := strings.ToLower(firstGroup(wantedType(), message))
	found := issue{path: path, kind: typeNames[name]}
	switch literal := firstGroup(wantedLiteral(), message); {
	case literal != "":
		found.value = literal
	case strings.Contains(message, "xtra inputs") || strings.Contains(message, "extra fields"):
		found.value = jsonvalue.Remove
	case fake.InFormat(name) != "":
		found.value = fake.InFormat(name)
	}
	return found
}

// embeddedList returns the first JSON list of objects in a text.
func embeddedList(said string) (items []any) {
	if at := listStart().FindStringIndex(said); at != nil {
		decoder := json.NewDecoder(strings.NewReader(said[at[0]:]))
		decoder.UseNumber()
		_ = decoder.Decode(&items) // a list that is cut short tells nothing
	}
	return items
}

// zodIssues reads the issues of Zod 3 and 4.
func zodIssues(items []any, base []string) (found []issue) {
	for _, item := range items {
		if !jsonvalue.Has(item, "path") {
			continue
		}
		path := slices.Clone(base)
		for _, name := range jsonvalue.Array(item, "path") {
			path = append(path, strings.Trim(jsonvalue.Text(name), `"`))
		}
		found = append(found, zodIssue(item, path)...)
	}
	return found
}

func zodIssue(item any, path []string) (found []issue) {
	format := fake.InFormat(cmp.Or(jsonvalue.String(item, "validation"), jsonvalue.String(item, "format")))
	choices := append(jsonvalue.Array(item, "options"), jsonvalue.Array(item, "values")...)
	expected := jsonvalue.String(item, "expected")
	switch code := jsonvalue.String(item, "code"); {
	case jsonvalue.Has(item, "unionErrors", "0"):
		return zodIssues(jsonvalue.Array(item, "unionErrors", "0", "issues"), nil)
	case jsonvalue.Has(item, "errors", "0"):
		return zodIssues(jsonvalue.Array(item, "errors", "0"), path)
	case code == "unrecognized_keys":
		for _, key := range jsonvalue.Array(item, "keys") {
			name, _ := key.(string)
			found = append(found, issue{path: append(slices.Clip(path), name), value: jsonvalue.Remove})
		}
		return found
	case code == "invalid_literal":
		return []issue{{path: path, value: jsonvalue.Get(item, "expected")}}
	case len(choices) > 0:
		return []issue{{path: path, value: choices[max(0, slices.IndexFunc(choices, fake.MeansSuccess))]}}
	case strings.HasPrefix(expected, "'"):
		return []issue{{path: path, value: strings.Split(expected, "'")[1]}}
	case format != "":
		return []issue{{path: path, value: format}}
	}
	return []issue{{path: path, kind: typeNames[expected]}}
}

// mend returns the body with each issue put right, taking their paths from a base.
func mend(body any, base []string, found []issue) any {
	for _, one := range found {
		path := slices.Concat(base, one.path)
		value := one.value
		switch old := jsonvalue.Get(body, path...); {
		case value != nil:
		case one.kind == object && old == nil:
			value = map[string]any{}
		default:
			value = convert(old, one.kind, nameAt(path))
		}
		if len(path) > 0 || value != jsonvalue.Remove {
			body = put(body, path, value)
		}
	}
	return body
}

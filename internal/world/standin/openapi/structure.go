package openapi

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

const (
	maxSteps = 5000
	// manyForms is the count from which a list of a schema's forms may be incomplete.
	manyForms = 32
)

// flaw returns the first way in which the structure of a request's or a response's body breaks a schema:
// a wrong type, a missing member or a forbidden one. In doubt it returns "".
func (d *Description) flaw(node, value any, inRequest bool) string {
	c := &comparison{description: d, inRequest: inRequest}
	found, _ := c.compare(node, value, nil)
	return found
}

type comparison struct {
	description *Description
	inRequest   bool
	steps       int
}

// compare returns a flaw, and how deep in the value it lies. Of several forms, the one that fits
// furthest speaks.
func (c *comparison) compare(node, value any, path []string) (flaw string, depth int) {
	c.steps++
	// Descriptions seldom say where an API takes null.
	if node == nil || value == nil || c.steps > maxSteps {
		return "", 0
	}
	forms := schema.Alternatives(c.description.root, node)
	if len(forms) >= manyForms {
		return "", 0
	}
	depth = -1
	for _, form := range forms {
		found, at := c.compareForm(form, value, path)
		if found == "" {
			return "", 0
		}
		if at > depth {
			flaw, depth = found, at
		}
	}
	return flaw, depth
}

func (c *comparison) compareForm(form schema.Alternative, value any, path []string) (string, int) {
	place := "the body"
	if len(path) > 0 {
		place = jsonvalue.Clip(jsonvalue.Pointer(path), 100) + " in the body"
	}
	wanted, kind := jsonvalue.String(form.Keywords, "type"), jsonvalue.Type(value)
	known := slices.Contains([]string{"string", "number", "integer", "boolean", "array", "object", "null"}, wanted)
	// These formats say that the type is not to be taken at its word.
	format := jsonvalue.String(form.Keywords, "format")
	loose := slices.Contains([]string{"json", "int-or-string", "binary", "int64"}, format)
	if known && !loose && numeric(wanted) != numeric(kind) {
		return fmt.Sprintf("%s must be of type %s, not %s", place, wanted, numeric(kind)), 2 * len(path)
	}
	for i, item := range jsonvalue.Array(value) {
		if flaw, depth := c.compare(form.Item(i), item, append(slices.Clip(path), strconv.Itoa(i))); flaw != "" {
			return flaw, depth
		}
	}
	members := jsonvalue.Object(value)
	if members == nil {
		return "", 0
	}
	for _, required := range jsonvalue.Array(form.Keywords, "required") {
		name, _ := required.(string)
		if _, present := members[name]; !present && name != "" && !c.excused(form.Member(name)) {
			return fmt.Sprintf("%s lacks the required member %q", place, name), 2*len(path) + 1
		}
	}
	for _, name := range jsonvalue.Keys(members) {
		member := form.Member(name)
		if member == false {
			return fmt.Sprintf("%s may not have the member %q", place, jsonvalue.Clip(name, 100)), 2*len(path) + 1
		}
		if flaw, depth := c.compare(member, members[name], append(slices.Clip(path), name)); flaw != "" {
			return flaw, depth
		}
	}
	return "", 0
}

// excused says whether a required member may be absent in this direction.
func (c *comparison) excused(member any) bool {
	return slices.ContainsFunc(schema.Alternatives(c.description.root, member), func(form schema.Alternative) bool {
		if c.inRequest {
			return jsonvalue.True(form.Keywords, "readOnly") || form.Keywords["default"] != nil
		}
		return jsonvalue.True(form.Keywords, "writeOnly")
	})
}

// numeric makes one type of both kinds of number, since which one is sent depends on an argument's value.
func numeric(kind string) string {
	if kind == "integer" {
		return "number"
	}
	return kind
}

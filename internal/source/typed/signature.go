package typed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxDescribed     = 100
	maxDescribedDeep = 3
)

// Signature words what a tool takes: one line for all, then one for each argument with a description.
func Signature(name string, input scenario.Object) string {
	f := formsOf(input, input)
	var parameters, notes []string
	for _, member := range f.ordered() {
		place := f.member(member)
		parameter := f.label(member) + ": " + place.describe(0)
		var description string
		for _, form := range place.all {
			description = cmp.Or(description, jsonvalue.String(form.Keywords, "description"))
		}
		if len(place.all) > 0 && place.all[0].Keywords["default"] != nil {
			parameter += " = " + jsonvalue.Clip(jsonvalue.Text(place.all[0].Keywords["default"]), maxDescribed)
		}
		parameters = append(parameters, parameter)
		if description != "" {
			first, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
			notes = append(notes, fmt.Sprintf("\n    %s: %s", member, jsonvalue.Clip(first, maxDescribed)))
		}
	}
	return name + "(" + strings.Join(parameters, ", ") + ")" + strings.Join(notes, "")
}

// ordered returns the names of the members, the required ones first.
func (f forms) ordered() []string {
	required := f.required()
	optional := slices.DeleteFunc(f.names(), func(name string) bool { return slices.Contains(required, name) })
	return append(required, optional...)
}

func (f forms) label(member string) string {
	if slices.Contains(f.required(), member) {
		return member
	}
	return member + "?"
}

// describe words a type much as TypeScript would.
func (f forms) describe(depth int) string {
	var options []string
	for _, form := range f.all {
		if option := (forms{f.root, []schema.Alternative{form}}).describeOne(depth); !slices.Contains(options, option) {
			options = append(options, option)
		}
	}
	return jsonvalue.Clip(cmp.Or(strings.Join(options, " | "), "any"), maxDescribed)
}

func (f forms) describeOne(depth int) string {
	var parts []string
	for _, value := range f.literals() {
		parts = append(parts, jsonvalue.Text(value))
	}
	switch kind := f.all[0].Type(); {
	case parts != nil:
		return strings.Join(parts, " | ")
	case depth < maxDescribedDeep && kind == "array":
		return "[" + f.item(0).describe(depth+1) + "]"
	case depth < maxDescribedDeep && f.names() != nil:
		for _, member := range f.ordered() {
			parts = append(parts, f.label(member)+": "+f.member(member).describe(depth+1))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	default:
		return cmp.Or(kind, "any")
	}
}

// Package openapi answers requests from an OpenAPI 3 or Swagger 2 description, and checks them against it.
package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// Description is an API's description. It never changes.
type Description struct {
	root       any
	operations []*operation
	// logins are the addresses of token endpoints, which descriptions name but do not list.
	logins []string
}

// operation is one method of one path.
type operation struct {
	method, path string
	servers      []server
	template     template
	definition   map[string]any
	parameters   []map[string]any
}

var methods = strings.Fields("get put post delete options head patch trace query")

// Is says whether a file calls itself a description.
func Is(tree *textfile.Node) bool { return tree.Get("openapi") != nil || tree.Get("swagger") != nil }

// Read reads a file for which Is holds.
func Read(tree *textfile.Node) (*Description, error) {
	version := cmp.Or(tree.Get("openapi"), tree.Get("swagger"))
	major, _, _ := strings.Cut(strings.TrimSpace(version.Text), ".")
	if major != "2" && major != "3" {
		return nil, version.Errorf("this Shakedown reads Swagger 2 and OpenAPI 3, not version %q", version.Text)
	}
	paths := tree.Get("paths")
	if paths.Absent() {
		return nil, tree.Errorf("the description has no paths, so there is nothing to answer from")
	}
	d := &Description{root: tree.Value()}
	if err := cmp.Or(paths.Expect("paths", textfile.Map), d.checkReferences(tree)); err != nil {
		return nil, err
	}
	for _, path := range paths.Members {
		if err := d.readPath(path); err != nil {
			return nil, err
		}
	}
	if len(d.operations) == 0 {
		return nil, paths.Errorf("the description has no operations, so there is nothing to answer from")
	}
	// The path with more fixed text wins: /users/me before /users/{id}.
	slices.SortStableFunc(d.operations, func(a, b *operation) int { return b.template.fixed - a.template.fixed })
	for _, schemes := range [][]string{{"components", "securitySchemes"}, {"securityDefinitions"}} {
		jsonvalue.Walk(jsonvalue.Get(d.root, schemes...), func(path []string, value any) {
			address, isText := value.(string)
			if isText && strings.HasSuffix(jsonvalue.Pointer(path), "Url") {
				d.logins = append(d.logins, address)
			}
		})
	}
	return d, nil
}

func (d *Description) readPath(path textfile.Member) error {
	if strings.HasPrefix(path.Key, "x-") || path.Value.Absent() {
		return nil
	}
	if err := path.Value.Expect("the path "+path.Key, textfile.Map); err != nil {
		return err
	}
	item := d.resolve(jsonvalue.Get(d.root, "paths", path.Key))
	for _, key := range jsonvalue.Keys(item) {
		if !slices.Contains(methods, strings.ToLower(key)) {
			continue
		}
		definition := d.resolve(item[key])
		if definition == nil {
			return cmp.Or(path.Value.Get(key), path.Value).Errorf("the operation %s %s must be a map", key, path.Key)
		}
		d.operations = append(d.operations, &operation{
			method:     strings.ToUpper(key),
			path:       path.Key,
			servers:    servers(d.root, item, definition),
			template:   newTemplate(path.Key),
			definition: definition,
			parameters: d.parameters(definition, item),
		})
	}
	return nil
}

// parameters returns those of an operation, and those of its path that it does not replace.
func (d *Description) parameters(owners ...map[string]any) (all []map[string]any) {
	seen := map[[2]string]bool{}
	for _, owner := range owners {
		for _, node := range jsonvalue.Array(owner, "parameters") {
			parameter := d.resolve(node)
			key := [2]string{jsonvalue.String(parameter, "in"), jsonvalue.String(parameter, "name")}
			if !seen[key] {
				all = append(all, parameter)
			}
			seen[key] = true
		}
	}
	return all
}

// resolve follows references to an object. It returns nil for anything else, and for a circle.
func (d *Description) resolve(node any) map[string]any {
	const longestChain = 32
	for range longestChain {
		ref := jsonvalue.String(node, "$ref")
		if ref == "" {
			return jsonvalue.Object(node)
		}
		node = schema.Resolve(d.root, ref)
	}
	return nil
}

// checkReferences returns an error for the first $ref that leads out of the file, or nowhere.
func (d *Description) checkReferences(node *textfile.Node) error {
	if ref := node.Get("$ref"); ref != nil && ref.Kind == textfile.String {
		shown := jsonvalue.Clip(ref.Text, 200)
		if !strings.HasPrefix(ref.Text, "#") {
			return ref.Errorf("$ref %q leads out of this file, and is never fetched; "+
				"bundle the description into one file", shown)
		}
		if strings.HasPrefix(ref.Text, "#/") && schema.Resolve(d.root, ref.Text) == nil {
			return ref.Errorf("$ref %q names nothing in this file", shown)
		}
	}
	inside := slices.Clone(node.Items)
	for _, member := range node.Members {
		isData := strings.HasPrefix(member.Key, "x-") || slices.Contains([]string{"example", "examples"}, member.Key)
		if !isData {
			inside = append(inside, member.Value)
		}
	}
	for _, child := range inside {
		if err := d.checkReferences(child); err != nil {
			return err
		}
	}
	return nil
}

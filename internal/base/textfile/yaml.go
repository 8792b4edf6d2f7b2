package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxYAMLValues bounds what aliases may expand to.
const maxYAMLValues = 1 << 20

type yamlTree struct {
	path    string
	anchors map[string]anchor
	values  int
}

type anchor struct {
	node   *Node
	values int
}

func parseYAML(path string, data []byte) (*Node, error) {
	t := &yamlTree{path: path, anchors: map[string]anchor{}}
	file, err := parser.ParseBytes(data, 0, parser.AllowDuplicateMapKey())
	if syntax := yaml.Error(nil); errors.As(err, &syntax) {
		message := syntax.GetMessage()
		if strings.Contains(message, "'\t'") {
			message = "a line is indented with a tab; use spaces"
		}
		if at := bytes.Index(data, []byte(":\u00a0")); at >= 0 {
			return nil, fmt.Errorf("%s: not valid YAML: %s", Place(path, data, at+1), noBreakSpace)
		}
		return nil, fmt.Errorf("%s: not valid YAML: %s", t.place(syntax.GetToken()), message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: not valid YAML: %w", path, err)
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	switch len(documents) {
	case 0:
		return &Node{Kind: Null, Place: path + ":1:1"}, nil
	case 1:
		return t.node(documents[0].Body)
	}
	return nil, fmt.Errorf("%s: a second YAML document begins here; keep one", t.place(documents[1].Body.GetToken()))
}

func (t *yamlTree) place(at *token.Token) string {
	if at == nil || at.Position == nil {
		return t.path
	}
	return fmt.Sprintf("%s:%d:%d", t.path, at.Position.Line, at.Position.Column)
}

func (t *yamlTree) node(source ast.Node) (*Node, error) {
	t.values++
	n := &Node{Kind: String, Place: t.place(source.GetToken())}
	switch v := source.(type) {
	case *ast.NullNode:
		n.Kind = Null
	case *ast.BoolNode:
		n.Kind, n.Text = Bool, fmt.Sprint(v.Value)
	case *ast.LiteralNode:
		n.Text = v.Value.Value
	case *ast.MappingKeyNode:
		return t.node(v.Value)
	case *ast.TagNode:
		inner, err := t.node(v.Value)
		if err == nil && v.Start.Value == "!!str" && inner.Scalar() {
			n.Text, inner = inner.Text, n
		}
		return inner, err
	case *ast.AnchorNode:
		before := t.values
		inner, err := t.node(v.Value)
		t.anchors[v.Name.GetToken().Value] = anchor{inner, t.values - before}
		return inner, err
	case *ast.AliasNode:
		return t.alias(n, v.Value.GetToken().Value)
	case *ast.SequenceNode:
		n.Kind = List
		for _, value := range v.Values {
			item, err := t.node(value)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case *ast.MappingValueNode:
		return t.mapping(n, []*ast.MappingValueNode{v})
	case *ast.MappingNode:
		return t.mapping(n, v.Values)
	default:
		// Only what JSON would call a number is one: 2025-11-25, 007 and 0x1F stay as they were typed.
		at := source.GetToken()
		n.Text = at.Value
		if quoted := at.Type == token.SingleQuoteType || at.Type == token.DoubleQuoteType; !quoted && isJSONNumber(n.Text) {
			n.Kind = Number
		}
	}
	return n, nil
}

func isJSONNumber(text string) bool {
	return text != "" && strings.IndexByte("-0123456789", text[0]) >= 0 && json.Valid([]byte(text))
}

func (t *yamlTree) alias(at *Node, name string) (*Node, error) {
	named, known := t.anchors[name]
	if !known {
		return nil, at.Errorf("*%s is an alias, but there is no anchor &%s; if it is a glob, put it in quotes", name, name)
	}
	t.values += named.values
	if t.values > maxYAMLValues {
		return nil, at.Errorf("the aliases expand to more than %d values", maxYAMLValues)
	}
	return named.node, nil
}

func (t *yamlTree) mapping(n *Node, pairs []*ast.MappingValueNode) (*Node, error) {
	n.Kind = Map
	var merged []Member
	for i, pair := range pairs {
		key, err := t.node(pair.Key)
		if err != nil {
			return nil, err
		}
		value, err := t.node(pair.Value)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			n.Place = key.Place
		}
		switch {
		case pair.Key.IsMergeKey():
			for _, source := range append([]*Node{value}, value.Items...) {
				merged = append(merged, source.Members...)
			}
		case !key.Scalar():
			return nil, key.Errorf("a key must be text, not %s", key.Kind)
		default:
			n.Members = append(n.Members, Member{key.Text, key.Place, value})
		}
	}
	for _, m := range merged {
		if n.Get(m.Key) == nil {
			n.Members = append(n.Members, m)
		}
	}
	return n, n.checkUnique()
}

package textfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// Kind is the type of a Node, worded for error messages.
type Kind string

// The kinds of value.
const (
	Null   Kind = "null"
	Bool   Kind = "true or false"
	Number Kind = "a number"
	String Kind = "text"
	List   Kind = "a list"
	Map    Kind = "a map"
)

// Node is a value in a YAML or JSON file, with the place where it was written.
type Node struct {
	Kind Kind
	// Text is a scalar as it was written, without quotes, so that no digit of a number is lost.
	Text    string
	Items   []*Node
	Members []Member
	// Place is file:line:column.
	Place string
}

// Member is one key of a map. Place is that of the key.
type Member struct {
	Key, Place string
	Value      *Node
}

// ReadTree reads a file of YAML, of TOML, or of JSON with comments and trailing commas.
func ReadTree(path string) (*Node, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	return ParseTree(path, data)
}

// ParseTree is ReadTree for text that is already read. The name's extension decides the
// language, or else the first character. YAML without content is Null.
func ParseTree(path string, data []byte) (*Node, error) {
	if err := checkUTF8(path, data); err != nil {
		return nil, err
	}
	if err := checkDepth(path, data); err != nil {
		return nil, err
	}
	extension, start := strings.ToLower(filepath.Ext(path)), bytes.TrimSpace(data)
	if extension == ".toml" {
		return parseTOML(path, data)
	}
	looksLikeJSON := len(start) > 0 && strings.IndexByte("{[/", start[0]) >= 0
	if extension != ".json" && extension != ".jsonc" && !looksLikeJSON {
		return parseYAML(path, data)
	}
	node, err := parseJSON(path, data)
	if err != nil && (extension == ".yaml" || extension == ".yml") {
		return parseYAML(path, data)
	}
	return node, err
}

func parseJSON(path string, data []byte) (*Node, error) {
	standard, err := StandardJSON(path, data)
	if err != nil {
		return nil, err
	}
	value, err := hujson.Parse(standard)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return (&jsonTree{path: path, data: standard, line: 1}).node(value)
}

// jsonTree counts lines as it goes, since values are visited in the order of the file.
type jsonTree struct {
	path                    string
	data                    []byte
	offset, line, lineStart int
}

func (t *jsonTree) place(offset int) string {
	for ; t.offset < offset; t.offset++ {
		if t.data[t.offset] == '\n' {
			t.line, t.lineStart = t.line+1, t.offset+1
		}
	}
	return fmt.Sprintf("%s:%d:%d", t.path, t.line, offset-t.lineStart+1)
}

var literalKinds = map[hujson.Kind]Kind{'n': Null, 't': Bool, 'f': Bool, '0': Number, '"': String}

func (t *jsonTree) node(value hujson.Value) (*Node, error) {
	n := &Node{Place: t.place(value.StartOffset)}
	switch v := value.Value.(type) {
	case hujson.Literal:
		n.Kind, n.Text = literalKinds[v.Kind()], v.String()
	case *hujson.Array:
		n.Kind = List
		for _, element := range v.Elements {
			item, err := t.node(element)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	case *hujson.Object:
		n.Kind = Map
		for _, member := range v.Members {
			key, err := t.node(member.Name)
			if err != nil {
				return nil, err
			}
			item, err := t.node(member.Value)
			if err != nil {
				return nil, err
			}
			n.Members = append(n.Members, Member{key.Text, key.Place, item})
		}
	}
	return n, n.checkUnique()
}

func (n *Node) checkUnique() error {
	first := make(map[string]string, len(n.Members))
	for _, m := range n.Members {
		if place, seen := first[m.Key]; seen {
			return fmt.Errorf("%s: the key %q is also at %s; keep one of them", m.Place, m.Key, place)
		}
		first[m.Key] = m.Place
	}
	return nil
}

// Get follows keys through maps. It returns nil where one is absent, and may be called on nil.
func (n *Node) Get(keys ...string) *Node {
	if n == nil || len(keys) == 0 {
		return n
	}
	for _, m := range n.Members {
		if m.Key == keys[0] {
			return m.Value.Get(keys[1:]...)
		}
	}
	return nil
}

// Absent says whether a value is missing or null.
func (n *Node) Absent() bool { return n == nil || n.Kind == Null }

// Scalar says whether the value is text, a number or a boolean, any of which can stand for its Text.
func (n *Node) Scalar() bool { return !n.Absent() && n.Kind != List && n.Kind != Map }

// Errorf words an error at the value's place.
func (n *Node) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", n.Place, fmt.Errorf(format, args...))
}

// Expect returns an error unless the value, which the message calls what, is of a kind.
func (n *Node) Expect(what string, kind Kind) error {
	if n.Kind != kind {
		return n.Errorf("%s must be %s, not %s", what, kind, n.Kind)
	}
	return nil
}

// CheckVersion returns an error unless a formatVersion is absent, or the one that is read.
func (n *Node) CheckVersion(read int) error {
	if n.Absent() {
		return nil
	}
	switch version, _ := strconv.ParseFloat(strings.TrimSpace(n.Text), 64); {
	case version > float64(read):
		return n.Errorf("this Shakedown reads format version %d, not %s; upgrade it", read, n.Text)
	case version != float64(read):
		return n.Errorf("formatVersion must be %d, not %q", read, n.Text)
	}
	return nil
}

// CheckKeys returns an error, with a suggestion, for the first key of a map that is not known.
func (n *Node) CheckKeys(known ...string) error {
	for _, m := range n.Members {
		if !slices.Contains(known, m.Key) {
			return fmt.Errorf("%s: %w", m.Place, Unknown("key", m.Key, known))
		}
	}
	return nil
}

// Value returns plain data: nil, bool, json.Number, string, []any or map[string]any.
func (n *Node) Value() any {
	if n.Absent() {
		return nil
	}
	switch n.Kind {
	case Bool:
		return n.Text == "true"
	case Number:
		return json.Number(n.Text)
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case Map:
		members := make(map[string]any, len(n.Members))
		for _, m := range n.Members {
			members[m.Key] = m.Value.Value()
		}
		return members
	}
	return n.Text
}

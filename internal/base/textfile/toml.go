package textfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

func parseTOML(path string, data []byte) (*Node, error) {
	var table map[string]any
	err := toml.Unmarshal(data, &table)
	if err == nil {
		return tomlNode(path, "", table), nil
	}
	problem := strings.TrimPrefix(err.Error(), "toml: ")
	if located, is := errors.AsType[*toml.DecodeError](err); is {
		line, column := located.Position()
		if lines := strings.Split(string(data), "\n"); line <= len(lines) && strings.Contains(lines[line-1], "\u00a0") {
			problem = noBreakSpace
		}
		path = fmt.Sprintf("%s:%d:%d", path, line, column)
	}
	return nil, fmt.Errorf("%s: not valid TOML: %s", path, problem)
}

// tomlNode places a value by its dotted key, since the decoder keeps no positions.
func tomlNode(path, key string, value any) *Node {
	n := &Node{Kind: String, Place: strings.TrimSuffix(path+": "+key, ": ")}
	switch v := value.(type) {
	case map[string]any:
		n.Kind = Map
		for _, name := range slices.Sorted(maps.Keys(v)) {
			member := tomlNode(path, strings.TrimPrefix(key+"."+name, "."), v[name])
			n.Members = append(n.Members, Member{name, member.Place, member})
		}
		return n
	case []any:
		n.Kind = List
		for _, item := range v {
			n.Items = append(n.Items, tomlNode(path, key, item))
		}
		return n
	case bool:
		n.Kind = Bool
	case int64, float64:
		n.Kind = Number
	}
	n.Text = fmt.Sprint(value)
	return n
}

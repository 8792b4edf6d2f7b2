package shapes

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

var goDecoder = expression(`cannot unmarshal (\w+)(?: \S+)? into ` +
	`(?:Go (?:struct field [^\s.]*|value))?\.?(\S*) of type (\S+)`)

// goIssue reads an error of Go's decoder, whose path leaves out the indexes of lists.
func goIssue(said string, body any) []issue {
	match := goDecoder().FindStringSubmatch(said)
	if match == nil {
		return nil
	}
	var path []string
	for _, name := range splitPath(match[2]) {
		if kindOf(jsonvalue.Get(body, path...)) == list && name != "0" {
			path = append(path, "0")
		}
		// An embedded struct adds its name to the path, and a field matches a key in any letter case.
		for _, key := range append(jsonvalue.Keys(jsonvalue.Object(body, path...)), "0") {
			if strings.EqualFold(key, name) {
				path = append(path, key)
				break
			}
		}
	}
	has := typeNames[match[1]]
	if kindOf(jsonvalue.Get(body, path...)) == list && has != list {
		path = append(path, "0")
	}
	if kindOf(jsonvalue.Get(body, path...)) != has {
		return nil
	}
	goType := strings.TrimLeft(match[3], "*")
	kind := typeNames[strings.TrimRight(strings.TrimPrefix(goType, "u"), "0123456789")]
	switch {
	case strings.HasPrefix(goType, "[]"):
		kind = list
	case kind == "":
		// A type of the program's own may be anything: try one kind after another.
		kind = map[string]string{list: object, object: text, text: number, number: object, boolean: object}[has]
	}
	return []issue{{path: path, kind: kind}}
}

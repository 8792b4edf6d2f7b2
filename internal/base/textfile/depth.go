package textfile

import "fmt"

// maxDepth keeps the parsers, which recurse, from running out of time or stack.
const maxDepth = 500

// checkDepth refuses JSON or YAML whose brackets, or whose dashes on one line, nest too deeply.
func checkDepth(path string, data []byte) error {
	brackets, dashes := 0, 0
	var quoted, escaped bool
	for at, b := range data {
		switch {
		case b == '\n':
			quoted, escaped = false, false // a quote in YAML's prose need not be closed
		case quoted:
			quoted, escaped = escaped || b != '"', !escaped && b == '\\'
		case b == '"':
			quoted = true
		case b == '[' || b == '{':
			brackets++
		case b == ']' || b == '}':
			brackets = max(0, brackets-1)
		}
		if b != ' ' && b != '-' {
			dashes = 0
		} else if b == ' ' && at > 0 && data[at-1] == '-' && !quoted {
			dashes++
		}
		if max(brackets, dashes) > maxDepth {
			return fmt.Errorf("%s: values are nested more than %d deep; check that it is the right file", Place(path, data, at), maxDepth)
		}
	}
	return nil
}

package shellwords

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var reference = regexp.MustCompile(`\$\{[^{}]+\}`)

// Expand replaces each ${NAME} with what lookup gives for NAME, and returns lookup's first error.
// Values are not expanded again, and any other dollar sign stays.
func Expand(text string, lookup func(name string) (string, error)) (string, error) {
	var first error
	expanded := reference.ReplaceAllStringFunc(text, func(match string) string {
		value, err := lookup(match[len("${") : len(match)-len("}")])
		first = cmp.Or(first, err)
		return value
	})
	return expanded, first
}

var environmentName = regexp.MustCompile(`^(?:env:)?(\w+)$`)

// Variable is the lookup of NAME and env:NAME in the environment, where they must be set. Any other
// reference, such as a shell's ${NAME:-default}, is left for whoever reads the text next.
func Variable(written string) (string, error) {
	match := environmentName.FindStringSubmatch(written)
	if match == nil {
		return "${" + written + "}", nil
	}
	value, set := os.LookupEnv(match[1])
	if !set {
		return "", Unset(match[1])
	}
	return value, nil
}

// WholeVariable returns NAME for a text that is ${NAME} and nothing else. A password may hold such marks by chance.
func WholeVariable(text string) (name string, whole bool) {
	name = strings.Trim(text, "${}")
	return name, text == "${"+name+"}" && environmentName.MatchString(name)
}

// Unset is the error for an environment variable that is needed and has no value.
func Unset(name string) error {
	return fmt.Errorf("the environment variable %s is not set; export it first", name)
}

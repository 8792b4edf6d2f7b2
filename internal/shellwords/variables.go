package shellwords

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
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

// Variable returns the value of an environment variable that must be set.
func Variable(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		return "", Unset(name)
	}
	return value, nil
}

// Unset is the error for an environment variable that is needed and has no value.
func Unset(name string) error {
	return fmt.Errorf("the environment variable %s is not set; export it first", name)
}

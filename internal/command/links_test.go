package command

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestLinksInTheDocs(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	for _, page := range docPages() {
		text, _ := os.ReadFile(page)
		for _, match := range link.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(string(text), ""), -1) {
			path := page
			if match[1] != "" {
				path = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(path)
			named := func(heading []string) bool { return anchor(heading[1]) == match[2] }
			target, _ := os.ReadFile(path)
			if err != nil || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(target), -1), named) {
				t.Errorf("%s: the link %s leads nowhere", filepath.Base(page), match[0][1:])
			}
		}
	}
}

var punctuation = regexp.MustCompile(`[^\pL\d _-]`)

// anchor is the name that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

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
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	for _, page := range docPages() {
		text, _ := os.ReadFile(page)
		for _, match := range link.FindAllStringSubmatch(regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(string(text), ""), -1) {
			path := page
			if match[1] != "" {
				path = filepath.Join(filepath.Dir(page), match[1])
			}
			_, err := os.Stat(path)
			target, _ := os.ReadFile(path)
			found := slices.ContainsFunc(heading.FindAllStringSubmatch(string(target), -1), func(h []string) bool { return anchor(h[1]) == match[2] })
			if err != nil || match[2] != "" && !found {
				t.Errorf("%s: the link %s leads nowhere", filepath.Base(page), match[0][1:])
			}
		}
	}
}

// anchor is the name that GitHub gives a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(regexp.MustCompile(`[^\pL\d _-]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

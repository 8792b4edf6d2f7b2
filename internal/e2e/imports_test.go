package e2e

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const internalPath = "github.com/mcp-shakedown/shakedown/internal/"

// groupRow matches a row of the table in docs/architecture.md that gives the groups in their order.
var groupRow = regexp.MustCompile(`(?m)^\| \d+ \| ([^|]+) \|`)

// ranks reads the order from the page that states it, so that the page cannot become untrue.
func ranks(t *testing.T) map[string]int {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]int{}
	for rank, row := range groupRow.FindAllStringSubmatch(string(page), -1) {
		for group := range strings.SplitSeq(row[1], ", ") {
			found[strings.Trim(group, "`")] = rank
		}
	}
	return found
}

func groupOf(path string) string {
	group, _, _ := strings.Cut(filepath.ToSlash(path), "/")
	return group
}

func TestImportsFollowTheFlow(t *testing.T) {
	order, imports := ranks(t), 0
	err := fs.WalkDir(os.DirFS(".."), ".", func(path string, _ fs.DirEntry, err error) error {
		isSource := strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "testdata")
		if err != nil || !isSource {
			return err
		}
		own, listed := order[groupOf(path)]
		if !listed {
			t.Errorf("%s is in no group of docs/architecture.md", path)
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join("..", path), nil, parser.ImportsOnly)
		for _, imported := range file.Imports {
			other, internal := strings.CutPrefix(strings.Trim(imported.Path.Value, `"`), internalPath)
			if !internal {
				continue
			}
			imports++
			if order[groupOf(other)] < own {
				t.Errorf("%s imports %s, which is above it", path, other)
			}
		}
		return err
	})
	if err != nil || imports == 0 {
		t.Fatalf("%d imports were read: %v", imports, err)
	}
}

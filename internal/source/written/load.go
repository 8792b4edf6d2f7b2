package written

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
)

const reproducerSuffix = ".repro.json"

// Files lists the test files among some paths, and in the folders among them.
func Files(paths []string) (files []string, err error) {
	for _, root := range paths {
		info, err := os.Stat(root)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w; save a first test with: shakedown call TOOL --save %s -- COMMAND",
				root, errors.Unwrap(err), filepath.Join(DefaultDir, "first.yaml"))
		}
		found := []string{root}
		if info.IsDir() {
			if found, err = filesIn(root); err != nil {
				return nil, err
			}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s holds no test: no .yaml, .yml or %s file", root, reproducerSuffix)
		}
		for _, file := range found {
			if file = filepath.Clean(file); !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// filesIn leaves out hidden files, and the folders that hold a test's data.
func filesIn(root string) (files []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		name := strings.ToLower(entry.Name())
		hidden := strings.HasPrefix(name, ".")
		if entry.IsDir() && (hidden || slices.Contains([]string{"fixture", "fixtures", "node_modules"}, name)) {
			return fs.SkipDir
		}
		isTest := slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(name)) || strings.HasSuffix(name, reproducerSuffix)
		if isTest && !hidden && !entry.IsDir() {
			files = append(files, filepath.Join(root, path))
		}
		return nil
	})
	return files, err
}

// Load reads all tests under some paths. It reports each faulty file, not only the first.
func Load(paths []string) (tests []*Test, err error) {
	files, err := Files(paths)
	for _, path := range files {
		read, fileErr := read(path)
		tests, err = append(tests, read...), errors.Join(err, fileErr)
	}
	return tests, err
}

func read(path string) ([]*Test, error) {
	if strings.HasSuffix(strings.ToLower(path), reproducerSuffix) {
		return []*Test{{Name: filepath.Base(path), File: path, Place: path + ":1:1", Reproducer: true}}, nil
	}
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse reads the tests in a file's text.
func Parse(path string, data []byte) ([]*Test, error) {
	root, err := textfile.ParseTree(path, data)
	if err != nil {
		return nil, err
	}
	if root.Absent() {
		return nil, fmt.Errorf("%s holds no test", path)
	}
	r := &reader{path: path}
	var tests []*Test
	if isForeign(root) {
		tests = []*Test{r.foreignTest(root)}
	} else {
		tests = r.file(root)
	}
	if r.err != nil {
		return nil, r.err
	}
	return tests, nil
}

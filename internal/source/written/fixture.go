package written

import (
	"fmt"
	"os"
	"path/filepath"
)

// CopyFixture copies a folder to a temporary place, under its own name, and returns the copy's real path.
func CopyFixture(folder string) (path string, remove func(), err error) {
	parent, err := os.MkdirTemp("", "shakedown-fixture-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(parent) } // a temporary folder that stays behind does no harm
	absolute, _ := filepath.Abs(folder)
	path = filepath.Join(parent, filepath.Base(absolute))
	if err = os.CopyFS(path, os.DirFS(folder)); err == nil {
		path, err = filepath.EvalSymlinks(path) // servers compare resolved paths
	}
	if err != nil {
		remove()
		return "", nil, fmt.Errorf("cannot copy the fixture %s: %w", folder, err)
	}
	return path, remove, nil
}

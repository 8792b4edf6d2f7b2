package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// A run is written into draftDir, beside the last one. Renaming that to readyDir is the one step that
// replaces the run: before it a failure loses nothing, and after it anyone can finish the move.
const (
	draftDir = ".writing-run"
	readyDir = ".ready-run"
	// keptFile lists, in a draft, the reproducers that are not stale.
	keptFile = ".kept"
)

// lock makes runs that end together take turns. A file system without locks does without.
func lock(dir string) (unlock func()) {
	file := flock.New(filepath.Join(dir, ".lock"))
	_ = file.Lock()
	return func() { _ = file.Unlock() }
}

// replace has write fill a draft, and puts that in the place of the folder's run.
func replace(dir string, write func(draft string) error) error {
	defer lock(dir)()
	draft := filepath.Join(dir, draftDir)
	defer func() { _ = os.RemoveAll(draft) }()
	err := errors.Join(finish(dir), os.RemoveAll(draft), os.MkdirAll(filepath.Join(draft, reproducersDir), 0o755))
	if err == nil {
		err = write(draft)
	}
	if err == nil {
		err = checkRoom(dir, draft)
	}
	if err == nil {
		err = os.Rename(draft, filepath.Join(dir, readyDir))
	}
	if err != nil {
		return fmt.Errorf("the report was not stored, and %s is as it was: %w", dir, err)
	}
	return finish(dir)
}

func checkRoom(dir, draft string) error {
	for _, name := range files(draft) {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder; move it away", name)
		}
	}
	return nil
}

// finish moves a ready run into place. It removes the reproducers of earlier runs, but no file that the user named.
func finish(dir string) error {
	ready := filepath.Join(dir, readyDir)
	if kept, err := os.ReadFile(filepath.Join(ready, keptFile)); err == nil {
		current := strings.Fields(string(kept))
		for _, name := range files(filepath.Join(dir, reproducersDir)) {
			if ownReproducer.MatchString(name) && !slices.Contains(current, name) {
				_ = os.Remove(filepath.Join(dir, reproducersDir, name)) // findings.json does not name it
			}
		}
	}
	for _, name := range files(ready) {
		if name == keptFile {
			continue
		}
		if err := os.Rename(filepath.Join(ready, name), filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("cannot move the report into place, so part of it waits in %s: %w", ready, err)
		}
	}
	return os.RemoveAll(ready)
}

// files lists those under a folder, which need not exist.
func files(dir string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

// Package stored keeps a copy of the files in which a server stores its data, and puts them back.
package stored

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
)

// The most that one path may hold, since it is compared before each start.
const (
	MaxBytes = 1 << 30
	MaxFiles = 100_000
)

// companions are the files that SQLite keeps beside a database, and would apply to the one put back.
var companions = []string{"", "-wal", "-shm", "-journal"}

// State is one path that is being kept.
type State struct {
	path string
	// home holds the lock, and the copy once it is whole.
	home   string
	lock   *flock.Flock
	keeper *keeper
}

// The names in a state's home. The copy's holds the version of this layout.
const (
	copyName    = "copy.v1"
	partialName = "partial"
	lockName    = "lock"
)

// Keep copies a file or folder, which need not exist, to a folder under base. If an earlier run left
// its copy there, that is put back first, and note hears of it.
func Keep(path, base string, note func(string)) (*State, error) {
	path, base = filetree.Resolve(path), filetree.Resolve(base)
	if filetree.Within(base, path) {
		return nil, fmt.Errorf("--state %s holds the folder for its own copy, %s; name only the server's data", path, base)
	}
	name := sha256.Sum256([]byte(path))
	s := open(path, filepath.Join(base, hex.EncodeToString(name[:8])))
	if err := os.MkdirAll(s.home, 0o700); err != nil {
		return nil, fmt.Errorf("--state: cannot make a folder for the copy: %w", err)
	}
	if free, err := s.lock.TryLock(); err != nil || !free {
		return nil, errors.Join(fmt.Errorf("--state %s is in use by another run; wait for that to end", path), err)
	}
	err := s.recover(note)
	if err == nil {
		err = s.save()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("--state %s: %w", path, err), s.lock.Close())
	}
	s.keeper = startKeeper(s)
	return s, nil
}

func open(path, home string) *State {
	return &State{path: path, home: home, lock: flock.New(filepath.Join(home, lockName))}
}

func (s *State) copyDir() string { return filepath.Join(s.home, copyName) }

// each calls a function with the path and each companion, and with its place in a copy.
func (s *State) each(dir string, do func(path, copied string) error) (err error) {
	for _, suffix := range companions {
		err = errors.Join(err, do(s.path+suffix, filepath.Join(dir, "data"+suffix)))
	}
	return err
}

func (s *State) copyTo(dir string) error {
	if err := errors.Join(filetree.Remove(dir), os.Mkdir(dir, 0o700)); err != nil {
		return err
	}
	return s.each(dir, func(path, copied string) error { return mirror(path, copied, true) })
}

func (s *State) save() error {
	if err := checkSize(s.path); err != nil {
		return err
	}
	partial := filepath.Join(s.home, partialName)
	if err := s.copyTo(partial); err != nil {
		return errors.Join(err, filetree.Remove(partial))
	}
	return os.Rename(partial, s.copyDir())
}

func checkSize(root string) error {
	files, bytes := 0, int64(0)
	return filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		files, bytes = files+1, bytes+info.Size()
		if files > MaxFiles || bytes > MaxBytes {
			return fmt.Errorf("it holds over %d files or 1 GiB; give the server smaller data, or use --all-tools", MaxFiles)
		}
		return nil
	})
}

// recover puts back the copy of a run that could not. The user may have worked on since, so what is there is kept.
func (s *State) recover(note func(string)) error {
	if _, err := os.Stat(s.copyDir()); err != nil {
		return nil
	}
	aside, err := os.MkdirTemp(s.home, "found-")
	if err == nil {
		err = s.copyTo(aside)
	}
	if err == nil {
		err = s.finish()
	}
	if err == nil {
		note(fmt.Sprintf("%s is put back as it was before a run that did not end; what was there is kept in %s", s.path, aside))
	}
	return err
}

// Restore puts the path back. The server must not be running.
func (s *State) Restore() error { return s.restore(false) }

func (s *State) restore(thorough bool) error {
	err := s.each(s.copyDir(), func(path, copied string) error { return mirror(copied, path, thorough) })
	if err != nil {
		return fmt.Errorf("cannot put %s back; its copy stays in %s: %w", s.path, s.copyDir(), err)
	}
	return nil
}

// finish restores for the last time, and drops the copy.
func (s *State) finish() error {
	if err := s.restore(true); err != nil {
		return err
	}
	// A copy that is half removed must never be put back.
	partial := filepath.Join(s.home, partialName)
	if err := errors.Join(filetree.Remove(partial), os.Rename(s.copyDir(), partial)); err != nil {
		return err
	}
	return filetree.Remove(partial)
}

// Close puts the path back for good.
func (s *State) Close() error {
	err := s.finish()
	s.keeper.dismiss()
	return errors.Join(err, s.lock.Close())
}

// Scan adds what the path holds now to a tree.
func (s *State) Scan(tree, earlier filetree.Tree) {
	for _, suffix := range slices.Backward(companions) {
		tree.Scan(s.path+suffix, s.path+suffix, earlier)
	}
}

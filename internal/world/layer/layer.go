// Package layer holds what a confined server writes: a folder over each place where the user may write,
// which each fresh server gets empty.
package layer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const folderPrefix = "shakedown-layers-"

// Store makes the layers of one run.
type Store struct {
	// Dir holds them all, and must be hidden from the server.
	Dir    string
	lock   *flock.Flock
	covers []string
	// absent are the secrets that a layer covers, and Hidden those that the sandbox must hide instead.
	absent []string
	Hidden []string
	// public holds what is left of a file once its secrets are gone.
	public map[string][]byte

	// firstUsed is the layer whose bytecode is kept.
	firstUsed atomic.Pointer[Layer]
}

// Open prepares layers for the folders that the user may write in. It looks for those at the top of the
// file system and on the way to each of the places. Each of own gets a layer in any case.
func Open(places, own, homes []string) (*Store, error) {
	base := baseFolder()
	removeAbandoned(base)
	dir, err := os.MkdirTemp(base, folderPrefix)
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the server's writes; set TMPDIR to a writable place: %w", err)
	}
	s := &Store{Dir: filetree.Resolve(dir), lock: lockOf(dir)}
	if err := s.lock.Lock(); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	s.covers = append(thisMachine().covers(slices.Concat(places, homes)), own...)
	s.findSecrets(homes)
	return s, nil
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }

// removeAbandoned clears up after runs that were killed.
func removeAbandoned(base string) {
	used, _ := filepath.Glob(filepath.Join(base, folderPrefix+"*", "used")) // the pattern is sound
	for _, marker := range used {
		lock := lockOf(filepath.Dir(marker))
		if free, _ := lock.TryLock(); free {
			_, _ = filetree.Remove(filepath.Dir(marker)), lock.Close() // another user's stay
		}
	}
}

// Close removes every layer.
func (s *Store) Close() error { return errors.Join(filetree.Remove(s.Dir), s.lock.Close()) }

// Layer holds the writes of one server, and of its restarts.
type Layer struct {
	store *Store
	dir   string
}

// New returns an empty layer.
func (s *Store) New() (*Layer, error) {
	used := filepath.Join(s.Dir, "used")
	if err := os.MkdirAll(used, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(used, "")
	if err != nil {
		return nil, err
	}
	l := &Layer{store: s, dir: dir}
	for _, folder := range s.covers {
		err = errors.Join(err, l.mirror(folder))
	}
	for _, path := range s.absent {
		err = errors.Join(err, l.mirror(filepath.Dir(path)))
		if content := s.public[path]; content != nil {
			err = errors.Join(err, os.WriteFile(l.upper(path), content, 0o600))
		} else {
			err = errors.Join(err, makeWhiteout(l.upper(path)))
		}
	}
	l.lendBytecode()
	return l, err
}

// upper returns where the layer keeps a path, or "" if it does not cover it.
func (l *Layer) upper(path string) string {
	at := l.store.cover(path)
	if at < 0 {
		return ""
	}
	return filepath.Join(l.dir, strconv.Itoa(at), strings.TrimPrefix(path, l.store.covers[at]))
}

// cover returns the index of the innermost covered folder that holds a path, or -1.
func (s *Store) cover(path string) int {
	found := -1
	for i, folder := range s.covers {
		if filetree.Within(path, folder) && (found < 0 || len(folder) >= len(s.covers[found])) {
			found = i
		}
	}
	return found
}

// mirror makes a real folder in the layer with the mode that it has, since the server sees the layer's.
func (l *Layer) mirror(folder string) error {
	if _, err := os.Lstat(l.upper(folder)); err == nil {
		return nil
	}
	info, err := os.Stat(folder)
	if err == nil && !slices.Contains(l.store.covers, folder) {
		err = l.mirror(filepath.Dir(folder))
	}
	if err == nil {
		err = os.Mkdir(l.upper(folder), 0o700)
	}
	if err != nil {
		return err
	}
	return os.Chmod(l.upper(folder), info.Mode()|0o700)
}

// Overlays returns the mounts for one start.
func (l *Layer) Overlays() (overlays []sandbox.Overlay, _ error) {
	for i, folder := range l.store.covers {
		if l.store.cover(folder) != i {
			continue
		}
		work, err := os.MkdirTemp(l.dir, "work")
		if err != nil {
			return nil, err
		}
		overlays = append(overlays, sandbox.Overlay{Lower: folder, Upper: l.upper(folder), Work: work})
	}
	return overlays, nil
}

// Scan takes stock of what has been written.
func (l *Layer) Scan(earlier filetree.Tree) filetree.Tree {
	tree := filetree.Tree{}
	for _, folder := range l.store.covers {
		tree.Scan(l.upper(folder), folder, earlier)
	}
	for path, entry := range tree {
		if isWhiteout(entry.Mode) {
			tree[path] = filetree.Entry{}
		}
	}
	return tree
}

// isWhiteout says whether a file marks a deletion. A confined server can make no other device.
func isWhiteout(mode fs.FileMode) bool { return mode&fs.ModeCharDevice != 0 }

// Changes compares two scans. What a layer lacks is as the machine has it.
func Changes(before, after filetree.Tree) []scenario.FileChange {
	return filetree.Changes(before, after, func(path string) filetree.Entry {
		return filetree.Describe(path, filetree.Entry{})
	})
}

// ReadFile reads a file as the server sees it.
func (l *Layer) ReadFile(path string) ([]byte, error) {
	path = filetree.Resolve(path)
	for above := path; l.upper(above) != ""; above = filepath.Dir(above) {
		info, err := os.Lstat(l.upper(above))
		switch {
		case err != nil:
		case isWhiteout(info.Mode()):
			return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
		case above == path:
			// A link that the server made must not lead us to a file that it could not read itself.
			root, err := os.OpenRoot(l.dir)
			if err != nil {
				return nil, err
			}
			defer func() { _ = root.Close() }()
			return root.ReadFile(strings.TrimPrefix(l.upper(path), l.dir+string(filepath.Separator)))
		}
	}
	return os.ReadFile(path)
}

// Remove throws the layer away, once its server has ended.
func (l *Layer) Remove() {
	_ = filetree.Remove(l.dir) // what stays goes with the store
}

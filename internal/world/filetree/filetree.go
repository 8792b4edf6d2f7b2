// Package filetree takes stock of folders, and tells what changed in them.
package filetree

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	// largestRead is the size past which a file is told by its time and size alone.
	largestRead = 8 << 20
	// tick is the coarsest step of a file's time, within which a second write may not show.
	tick = 20 * time.Millisecond
	// Bytecode is the folder in which Python caches what it compiles. It is no part of a server's state.
	Bytecode = "__pycache__"
)

// Entry describes a file. The zero Entry is one that does not exist.
type Entry struct {
	Exists bool
	Mode   fs.FileMode
	size   int64
	time   time.Time
	sum    [sha256.Size]byte
	seenAt time.Time
}

// SameContent says whether two files hold the same.
func (e Entry) SameContent(other Entry) bool { return e.sum == other.sum }

// Tree holds entries by path.
type Tree map[string]Entry

// Describe returns the entry of a file, without reading it again if it is as it was.
func Describe(path string, earlier Entry) Entry {
	info, err := os.Lstat(path)
	if err != nil {
		return Entry{}
	}
	entry := Entry{Exists: true, Mode: info.Mode(), size: info.Size(), time: info.ModTime(), seenAt: time.Now()}
	untouched := entry.size == earlier.size && entry.time.Equal(earlier.time)
	switch {
	case info.IsDir():
	case untouched && earlier.seenAt.Sub(earlier.time) > tick:
		entry.sum = earlier.sum
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path) // what has just gone shows at the next look
		entry.sum = sha256.Sum256([]byte(target))
	case info.Mode().IsRegular() && entry.size <= largestRead:
		content, _ := os.ReadFile(path)
		entry.sum = sha256.Sum256(content)
	default:
		entry.sum = sha256.Sum256(fmt.Append(nil, entry.size, entry.time.UnixNano()))
	}
	return entry
}

// Scan adds all that is in a file or folder to the tree, under the name by which the server knows it.
func (t Tree) Scan(root, name string, earlier Tree) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // the server may remove what is being looked at
		}
		if entry.IsDir() && entry.Name() == Bytecode {
			return fs.SkipDir
		}
		known := name + strings.TrimPrefix(path, root)
		t[known] = Describe(path, earlier[known])
		return nil
	})
}

// Changes lists how two trees differ, by path. Unlisted returns what a path that a tree lacks stands for.
func Changes(before, after Tree, unlisted func(path string) Entry) (changes []scenario.FileChange) {
	paths := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(paths)
	lookUp := func(tree Tree, path string) Entry {
		if entry, listed := tree[path]; listed {
			return entry
		}
		return unlisted(path)
	}
	for _, path := range slices.Compact(paths) {
		was, is := lookUp(before, path), lookUp(after, path)
		change := scenario.FileChange{Path: path, Operation: scenario.FileChanged, Folder: is.Mode.IsDir()}
		switch {
		case was.Exists == is.Exists && was.Mode == is.Mode && was.SameContent(is):
			continue
		case !was.Exists:
			change.Operation = scenario.FileCreated
		case !is.Exists:
			change.Operation, change.Folder = scenario.FileDeleted, was.Mode.IsDir()
		}
		changes = append(changes, change)
	}
	return changes
}

// Within says whether a path is a folder or lies under it.
func Within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// Resolve returns a path that is absolute and holds no links, as far as it exists.
func Resolve(path string) string {
	path, _ = filepath.Abs(path) // without a working folder nothing starts at all
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Resolve(parent), filepath.Base(path))
	}
	return path
}

// Remove removes a file or folder, though a server took away the rights to what is in it.
func Remove(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second removal tells what is still wrong
		}
		return nil
	})
	return os.RemoveAll(root)
}

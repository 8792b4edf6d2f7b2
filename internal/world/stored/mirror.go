package stored

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
)

// mirror makes one path like another, which may be absent. It follows no link, and leaves alone what is
// alike already: by size and time, and if thorough by content too. Sockets, pipes and devices are not data, and stay.
func mirror(from, to string, thorough bool) error {
	source, err := lstat(from)
	if err != nil {
		return err
	}
	present, err := lstat(to)
	switch {
	case err != nil, special(source), source == nil && (present == nil || special(present)):
		return err
	case source == nil:
		return filetree.Remove(to)
	case present != nil && present.Mode().Type() != source.Mode().Type():
		if err := filetree.Remove(to); err != nil {
			return err
		}
		present = nil
	}
	switch {
	case source.Mode()&fs.ModeSymlink != 0:
		return mirrorLink(from, to)
	case source.IsDir():
		err = mirrorFolder(from, to, thorough)
	case present == nil || !alike(source, present) || thorough && differs(from, to):
		err = copyFile(from, to)
	case present.Mode() == source.Mode():
		return nil
	}
	if err != nil {
		return err
	}
	return restoreAttributes(to, source)
}

func lstat(path string) (fs.FileInfo, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return info, err
}

func special(info fs.FileInfo) bool {
	return info != nil && info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
}

func alike(a, b fs.FileInfo) bool { return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) }

func differs(a, b string) bool {
	return !filetree.Describe(a, filetree.Entry{}).SameContent(filetree.Describe(b, filetree.Entry{}))
}

// restoreAttributes changes only what differs, since a folder that we may write in can be another user's.
func restoreAttributes(path string, wanted fs.FileInfo) error {
	present, err := os.Lstat(path)
	if err == nil && present.Mode() != wanted.Mode() {
		err = os.Chmod(path, wanted.Mode())
	}
	if err == nil {
		_ = os.Chtimes(path, time.Time{}, wanted.ModTime()) // a wrong time only costs a copy
	}
	return err
}

func mirrorLink(from, to string) error {
	target, err := os.Readlink(from)
	if present, _ := os.Readlink(to); err != nil || present == target {
		return err
	}
	return errors.Join(os.RemoveAll(to), os.Symlink(target, to))
}

func mirrorFolder(from, to string, thorough bool) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	makeWritable(to, 0o700)
	var names []string
	for _, folder := range []string{from, to} {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	var err error
	for _, name := range slices.Compact(names) {
		err = errors.Join(err, mirror(filepath.Join(from, name), filepath.Join(to, name), thorough))
	}
	return err
}

func makeWritable(path string, rights fs.FileMode) {
	if info, err := os.Lstat(path); err == nil && info.Mode()&rights != rights {
		_ = os.Chmod(path, info.Mode()|rights) // the write tells if that was not enough
	}
}

// copyFile writes in place, so that the file keeps its owner and its other names.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	makeWritable(to, 0o600)
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}

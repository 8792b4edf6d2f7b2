package layer

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
)

// A Python server that was installed without bytecode compiles all that it imports, which takes many times
// as long as its start. So what the first server compiled is lent to the later ones.

func (s *Store) bytecodeDir() string { return filepath.Join(s.Dir, "bytecode") }

// KeepBytecode is called when the layer's server is up, and again when it has ended, for what its tools imported.
func (l *Layer) KeepBytecode() {
	s := l.store
	s.firstUsed.CompareAndSwap(nil, l)
	if s.firstUsed.Load() != l {
		return
	}
	for _, folder := range s.covers {
		eachBytecodeFolder(l.upper(folder), func(cache, relative string) {
			if _, err := os.Stat(filepath.Dir(folder + relative)); err == nil {
				kept := filepath.Join(s.bytecodeDir(), folder+relative)
				_ = os.MkdirAll(kept, 0o700) // without it, later starts are only slower
				linkFiles(cache, kept)
			}
		})
	}
}

func (l *Layer) lendBytecode() {
	eachBytecodeFolder(l.store.bytecodeDir(), func(cache, path string) {
		if l.mirror(filepath.Dir(path)) == nil && os.Mkdir(l.upper(path), 0o755) == nil {
			linkFiles(cache, l.upper(path))
		}
	})
}

func eachBytecodeFolder(root string, visit func(folder, belowRoot string)) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != filetree.Bytecode {
			return nil
		}
		visit(path, strings.TrimPrefix(path, root))
		return fs.SkipDir
	})
}

func linkFiles(from, to string) {
	entries, _ := os.ReadDir(from)
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ".pyc") {
			_ = os.Link(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()))
		}
	}
}

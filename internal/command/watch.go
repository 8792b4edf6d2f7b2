package command

import (
	"context"
	"fmt"
	"hash/fnv"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	watchInterval = 300 * time.Millisecond
	// maxWatched bounds the files looked at under one path, which may be a home folder.
	maxWatched = 20_000
)

var (
	// codeExtensions leaves out data, which a server under test may well write itself.
	codeExtensions = strings.Fields(".yaml .yml .js .mjs .cjs .ts .mts .py .go .rs .java .kt .cs .rb .php .sh .toml")
	unwatched      = strings.Fields("node_modules venv __pycache__ target vendor")
)

// watch runs a function now, and again whenever the code or tests under some paths have changed and come to rest.
func watch(ctx context.Context, paths []string, run func()) error {
	current := stampOf(paths)
	ran := current + 1
	for {
		if latest := stampOf(paths); latest != current {
			current = latest
		} else if current != ran {
			ran = current
			run()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(watchInterval):
		}
	}
}

// stampOf sums up the names, sizes and times of the watched files. A path that is no file adds nothing.
func stampOf(paths []string) uint64 {
	sum := fnv.New64a()
	for _, root := range paths {
		seen := 0
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			seen++
			if err != nil || seen > maxWatched {
				return fs.SkipAll
			}
			name, named := entry.Name(), path == root
			if entry.IsDir() && !named && (strings.HasPrefix(name, ".") || slices.Contains(unwatched, name)) {
				return fs.SkipDir
			}
			if entry.IsDir() || !named && !slices.Contains(codeExtensions, filepath.Ext(name)) {
				return nil
			}
			if info, err := entry.Info(); err == nil {
				_, _ = fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
	return sum.Sum64()
}

// Package owncode finds the JavaScript or Python that a server's author wrote, as against its dependencies.
package owncode

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The search is bounded, since a script may lie in a home folder.
const (
	maxEntries = 3000
	maxBytes   = 16 << 20
	// maxLauncher is the size up to which a script is taken to start code that lies elsewhere.
	maxLauncher = 4 << 10
)

var (
	extensions = strings.Fields(".js .mjs .cjs .ts .mts .py")
	foreign    = strings.Fields("node_modules venv site-packages __pycache__ test tests __tests__")
	// pythonImport finds the package that a launcher script starts.
	pythonImport = regexp.MustCompile(`(?m)^from (\w+)[\w.]* import `)
	opened       sync.Map
)

// Read returns the source files of the server that a command starts in a folder. It is empty if none is found.
func Read(dir string, command []string) string {
	read, _ := opened.LoadOrStore(dir+"\x00"+strings.Join(command, "\x00"), sync.OnceValue(func() string {
		for i, word := range command {
			if i > 0 && command[i-1] == "-m" {
				name, _, _ := strings.Cut(word, ".")
				return readFolder(pythonPackage(dir, command[0], name))
			}
			if folder := sourceFolder(dir, word); folder != "" {
				return readFolder(folder)
			}
		}
		return ""
	}))
	return read.(func() string)()
}

// sourceFolder returns the folder with the code that a word of the command starts, or "".
func sourceFolder(dir, word string) string {
	if !filepath.IsAbs(word) {
		word = filepath.Join(dir, word)
	}
	file, err := filepath.EvalSymlinks(word)
	if err != nil {
		return ""
	}
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if isSource(file) {
		folder := filepath.Dir(file)
		if filepath.Base(folder) == "bin" && info.Size() <= maxLauncher {
			return filepath.Dir(folder)
		}
		return folder
	}
	if info.Size() > maxLauncher {
		return ""
	}
	script, _ := os.ReadFile(file)
	if match := pythonImport.FindSubmatch(script); match != nil {
		return pythonPackage(dir, word, string(match[1]))
	}
	return ""
}

// pythonPackage returns the folder of a package: in the project, or in the environment of a program.
func pythonPackage(dir, program, name string) string {
	environment := filepath.Dir(filepath.Dir(program))
	installed, _ := filepath.Glob(filepath.Join(environment, "lib", "python*", "site-packages", name))
	for _, folder := range append([]string{filepath.Join(dir, name), filepath.Join(dir, "src", name)}, installed...) {
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			return folder
		}
	}
	return ""
}

func isSource(name string) bool {
	return slices.Contains(extensions, filepath.Ext(name)) && !strings.HasSuffix(name, ".d.ts")
}

func readFolder(folder string) string {
	var code strings.Builder
	entries := 0
	_ = filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case err != nil || entries > maxEntries:
			return fs.SkipAll
		case entry.IsDir() && name != folder && (entry.Name()[0] == '.' || slices.Contains(foreign, entry.Name())):
			return fs.SkipDir
		case !entry.Type().IsRegular() || !isSource(name):
			return nil
		}
		if info, err := entry.Info(); err == nil && int64(code.Len())+info.Size() <= maxBytes {
			text, _ := os.ReadFile(name)
			code.Write(text)
			code.WriteByte('\n')
		}
		return nil
	})
	return code.String()
}

// Package locate finds the place in the user's repository that a finding belongs to.
package locate

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// The search is bounded, since it may be started in a home folder.
const (
	maxEntries   = 20_000
	maxFileBytes = 1 << 20
	maxReadBytes = 64 << 20
)

var (
	sourceExtensions = strings.Fields(".go .py .js .mjs .cjs .jsx .ts .mts .cts .tsx .rs .java .kt .cs .rb .php .swift .ex .c .cc .cpp")
	foreignFolders   = strings.Fields("node_modules vendor venv site-packages __pycache__ dist build target obj")
	manifests        = strings.Fields("package.json pyproject.toml go.mod Cargo.toml pom.xml shakedown.yaml README.md")

	framePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`((?:[A-Za-z]:)?[^\s"'():]+\.\w{1,5})(?::|\\?", line |:line )(\d+)`)
	})
	testFile = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)(^|[/_.])(tests?|spec|testdata|examples?|fixtures?)[/_.]`)
	})
	registration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)tool|\bname\b`) })
)

// repository is the source files under a root.
type repository struct {
	root string
	// home is the folder of the server, and entry its script, both relative to root.
	home, entry string
	files       func() []string
}

// Findings locates what it can. The server was started with command in dir; both may be empty.
func Findings(findings []*rule.Finding, dir string, command []string) map[string]report.Location {
	dir, err := filepath.Abs(dir)
	if err != nil || len(findings) == 0 {
		return nil
	}
	repo := open(dir, command)
	definitions := repo.definitions(findings)
	locations := map[string]report.Location{}
	for _, f := range findings {
		if at, found := repo.frame(f.Evidence); found {
			locations[f.ID] = at
		} else if at, found := definitions[f.Tool]; found {
			locations[f.ID] = at
		} else if repo.entry != "" {
			locations[f.ID] = report.Location{File: repo.entry, Line: 1, Basis: report.EntryPoint}
		}
	}
	return locations
}

func open(dir string, command []string) *repository {
	repo := &repository{root: dir}
	for up := dir; up != filepath.Dir(up); up = filepath.Dir(up) {
		if _, err := os.Stat(filepath.Join(up, ".git")); err == nil {
			repo.root = up
			break
		}
	}
	repo.files = sync.OnceValue(repo.walk)
	scripts := slices.DeleteFunc(slices.Clone(command), func(word string) bool { return !slices.Contains(sourceExtensions, filepath.Ext(word)) })
	for _, name := range slices.Concat(scripts, manifests) {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		if file, inside := repo.relative(name); inside {
			repo.entry, repo.home = file, path.Dir(file)
			break
		}
	}
	return repo
}

// relative accepts only a file of the project's own.
func (r *repository) relative(name string) (string, bool) {
	file, err := filepath.Rel(r.root, name)
	if err != nil || !filepath.IsLocal(file) || slices.ContainsFunc(strings.Split(filepath.ToSlash(file), "/"), foreign) {
		return "", false
	}
	info, err := os.Stat(name)
	return filepath.ToSlash(file), err == nil && info.Mode().IsRegular()
}

func foreign(folder string) bool {
	return strings.HasPrefix(folder, ".") || slices.Contains(foreignFolders, folder)
}

func (r *repository) walk() (files []string) {
	entries := 0
	_ = fs.WalkDir(os.DirFS(r.root), ".", func(name string, entry fs.DirEntry, err error) error {
		entries++
		switch {
		case entries > maxEntries:
			return fs.SkipAll
		case err != nil || name == ".":
		case entry.IsDir() && foreign(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular() && slices.Contains(sourceExtensions, path.Ext(name)):
			files = append(files, name)
		}
		return nil
	})
	return files
}

// frame returns the first stack frame in a text that lies in the repository.
func (r *repository) frame(text string) (report.Location, bool) {
	for _, match := range framePattern().FindAllStringSubmatch(text, -1) {
		line, _ := strconv.Atoi(match[2])
		if file := r.resolve(path.Clean(strings.ReplaceAll(match[1], `\`, "/"))); file != "" && line > 0 {
			return report.Location{File: file, Line: line, Basis: report.StackFrame}, true
		}
	}
	return report.Location{}, false
}

// resolve also knows a file that ran under another root, as in a container or a build with trimmed paths.
func (r *repository) resolve(name string) string {
	if file, inside := r.relative(filepath.FromSlash(name)); inside {
		return file
	}
	_, err := os.Stat(name)
	outside := err == nil && path.IsAbs(name)
	if outside || strings.Contains(name, "@") || slices.ContainsFunc(strings.Split(name, "/"), foreign) {
		return "" // someone else's file, which may share its name with one of ours
	}
	var best string
	var shortened []string
	for _, file := range r.files() {
		if strings.HasSuffix("/"+name, "/"+file) && len(file) > len(best) {
			best = file
		} else if strings.HasSuffix(file, "/"+name) {
			shortened = append(shortened, file)
		}
	}
	if best == "" && len(shortened) == 1 {
		return shortened[0]
	}
	return best
}

// definitions finds the line that most looks like the definition of each tool that has a finding.
func (r *repository) definitions(findings []*rule.Finding) map[string]report.Location {
	scores, found := map[string]int{}, map[string]report.Location{}
	for _, f := range findings {
		if f.Tool != "" {
			scores[f.Tool] = 0
		}
	}
	if len(scores) == 0 {
		return nil
	}
	read := 0
	for _, file := range r.files() {
		name := filepath.Join(r.root, file)
		if info, err := os.Stat(name); err != nil || info.Size() > maxFileBytes || read > maxReadBytes {
			continue
		}
		source, _ := os.ReadFile(name) // an unreadable file defines nothing
		read += len(source)
		for tool := range scores {
			if line, score := definition(source, tool); score > 0 && score+r.nearness(file) > scores[tool] {
				scores[tool], found[tool] = score+r.nearness(file), report.Location{File: file, Line: line, Basis: report.ToolDefinition}
			}
		}
	}
	return found
}

// nearness outweighs any score of a line: a test or another server may well register the same name.
func (r *repository) nearness(file string) int {
	nearness := 0
	for _, near := range []bool{file == r.entry, strings.HasPrefix(file, r.home+"/"), !testFile().MatchString(file)} {
		if near {
			nearness += 10
		}
	}
	return nearness
}

// definition scores each line that holds the name as a whole string or as a function's name.
func definition(source []byte, tool string) (line, best int) {
	if !bytes.Contains(source, []byte(tool)) {
		return 0, 0
	}
	lines := strings.Split(string(source), "\n")
	for i, text := range lines {
		holds := func(forms ...string) bool {
			return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(text, strings.Replace(form, "%", tool, 1)) })
		}
		if !strings.Contains(text, tool) || !holds(`"%"`, `'%'`, "`%`", "def %(", "fn %(", "function %(") {
			continue
		}
		score := 1
		if registration().MatchString(strings.ReplaceAll(lines[max(0, i-1)]+"\n"+text, tool, "")) && !strings.Contains(text, "==") {
			score = 2
		}
		if score > best {
			line, best = i+1, score
		}
	}
	return line, best
}

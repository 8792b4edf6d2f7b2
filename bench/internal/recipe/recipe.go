// Package recipe installs a published server at pinned versions, and words its target flags.
package recipe

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// Server says how to install and start one server. In its words, {dir} is the installation,
// {scratch} a folder to work on, and {port} a free port.
type Server struct {
	Name string `json:"name"`
	// NPM and Go hold name@version, and PyPI name==version.
	NPM  []string `json:"npm,omitempty"`
	PyPI []string `json:"pypi,omitempty"`
	Go   []string `json:"go,omitempty"`
	// Package is the Go package to build as {dir}/server; by default, Source.
	Package string `json:"package,omitempty"`
	Tags    string `json:"tags,omitempty"`
	// Source is a file or folder of ours, under servers/, that is copied into {dir}; Build then runs there.
	Source string   `json:"source,omitempty"`
	Build  []string `json:"build,omitempty"`

	Command []string          `json:"command"`
	URL     string            `json:"url,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	// Setup is a shell line that prepares {scratch}.
	Setup string `json:"setup,omitempty"`
	// Reset is the server's --reset command.
	Reset string `json:"reset,omitempty"`
	// Allow names destructive tools that may run, and Deny tools that may not.
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// AllTools has the server confined, and every tool called.
	AllTools bool `json:"-"`

	dir string
}

// Version is the pinned package that the server comes from.
func (s *Server) Version() string {
	return append(slices.Concat(s.NPM, s.PyPI, s.Go), "")[0]
}

// Install installs the server unless that is done. Sources is the folder that holds Source.
func (s *Server) Install(sources string) (err error) {
	files, err := s.sourceFiles(sources)
	switch {
	case err != nil:
	case s.PyPI != nil:
		s.dir, err = peers.PyPI(s.PyPI...)
	case s.NPM != nil:
		if s.dir, err = peers.NPM(s.NPM...); err == nil {
			err = writeFiles(s.dir, files)
		}
	default:
		key := slices.Concat([]string{"built", s.Package, s.Tags}, s.Go, s.Build, slices.Sorted(maps.Values(files)))
		s.dir, err = peers.Install(key, func(dir string) error { return s.build(dir, files) })
	}
	return err
}

func (s *Server) sourceFiles(sources string) (map[string]string, error) {
	files, root := map[string]string{}, filepath.Join(sources, s.Source)
	if s.Source == "" {
		return files, nil
	}
	return files, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, root+string(filepath.Separator))
		if path == root {
			name = entry.Name()
		}
		content, err := os.ReadFile(path)
		files[name] = string(content)
		return err
	})
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) build(dir string, files map[string]string) error {
	command := s.Build
	if s.Go != nil {
		files["go.mod"] = "module server\n\ngo 1.26\n"
		for _, module := range s.Go {
			files["go.mod"] += "require " + strings.Replace(module, "@", " ", 1) + "\n"
		}
		command = []string{"go", "build", "-mod=mod", "-tags", s.Tags, "-o", "server", s.Package}
		if s.Package == "" {
			command[len(command)-1] = "."
		}
	}
	if err := writeFiles(dir, files); err != nil {
		return err
	}
	return peers.Command(dir, command...)
}

// Expand fills {dir}, {scratch} and {port} in words.
func (s *Server) Expand(jail *peers.Jail, words ...string) (expanded []string) {
	replacer := strings.NewReplacer("{dir}", s.dir, "{scratch}", jail.Scratch(), "{port}", peers.Port)
	for _, word := range words {
		expanded = append(expanded, replacer.Replace(word))
	}
	return expanded
}

// Environment returns the server's variables as NAME=value.
func (s *Server) Environment(jail *peers.Jail) (variables []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		variables = append(variables, name+"="+s.Env[name])
	}
	return s.Expand(jail, variables...)
}

// TargetFlags are the end of a shakedown command line that tests this server with its tools allowed.
func (s *Server) TargetFlags(jail *peers.Jail) []string {
	flags := []string{"--allow-tool", "*"}
	if s.AllTools {
		flags = []string{"--all-tools"}
	}
	add := func(flag string, values ...string) {
		for _, value := range values {
			flags = append(flags, flag, value)
		}
	}
	add("--allow-tool", s.Allow...)
	add("--deny-tool", s.Deny...)
	add("--env", s.Environment(jail)...)
	if s.Reset != "" {
		add("--reset", s.Reset)
	}
	if s.URL != "" {
		add("--url", s.URL)
	}
	return s.Expand(jail, slices.Concat(flags, []string{"--"}, s.Command)...)
}

// Prepare gives the server a fresh scratch folder.
func (s *Server) Prepare(jail *peers.Jail) error {
	if err := jail.ResetScratch(); err != nil || s.Setup == "" {
		return err
	}
	result, err := jail.Run(setupLimit, "sh", "-c", "cd scratch && "+s.Setup)
	if err == nil && result.Code != 0 {
		err = fmt.Errorf("the setup of %s failed: %s", s.Name, result.Stderr)
	}
	return err
}

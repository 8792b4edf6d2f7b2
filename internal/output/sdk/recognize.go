package sdk

import (
	"cmp"
	"debug/buildinfo"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
)

const goModule = "github.com/modelcontextprotocol/go-sdk"

var (
	nodePackages  = []string{"@modelcontextprotocol/server", "@modelcontextprotocol/sdk"}
	nodePrograms  = strings.Fields("node nodejs npm npx pnpm yarn bun tsx ts-node")
	goRequirement = regexp.MustCompile(regexp.QuoteMeta(goModule) + ` v(\S+)`)
)

// recognize reads the server's installation, since the name that a server gives itself says nothing.
// It returns nil where that is out of sight, as in a container or the cache of a launcher.
func recognize(server target.Spec) *report.SDK {
	if !server.Started() {
		return nil
	}
	dir, _ := filepath.Abs(server.Dir)
	program := server.Program()
	if filepath.Base(program) == program {
		program, _ = exec.LookPath(program)
	}
	program = inside(dir, program)
	name, start := strings.TrimSuffix(filepath.Base(program), filepath.Ext(program)), firstPath(dir, server.Command[1:])
	switch interpreter := interpreterOf(program); {
	case slices.Contains(nodePrograms, name):
		if start == "" && name == "npx" {
			return nil // it runs some package from its cache, and not this folder's
		}
		return found("TypeScript", nodeVersion(cmp.Or(start, dir)))
	case strings.Contains(interpreter, "node"):
		return found("TypeScript", nodeVersion(program))
	case strings.HasPrefix(name, "python") || strings.Contains(interpreter, "python"):
		return found("Python", pythonVersion(filepath.Dir(filepath.Dir(program))))
	case name == "uv" && slices.Contains(server.Command, "run"):
		inProject := func(up string) string { return pythonVersion(filepath.Join(up, ".venv")) }
		return found("Python", upwards(cmp.Or(start, dir), inProject))
	case name == "go":
		return found("Go", upwards(cmp.Or(start, dir), requiredVersion))
	}
	return found("Go", builtVersion(program))
}

func found(name, version string) *report.SDK {
	if version == "" {
		return nil
	}
	return &report.SDK{Name: name, Version: version}
}

func inside(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// firstPath returns the first argument that names a file or a folder: the script, or the project.
func firstPath(dir string, args []string) string {
	for _, arg := range args {
		if _, err := os.Stat(inside(dir, arg)); err == nil {
			return inside(dir, arg)
		}
	}
	return ""
}

// interpreterOf returns a script's first line.
func interpreterOf(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	line, _, _ := strings.Cut(string(start), "\n")
	if !strings.HasPrefix(line, "#!") {
		return ""
	}
	return line
}

// upwards returns the first answer for a path and its parents.
func upwards(path string, look func(dir string) string) string {
	for {
		answer := look(path)
		if answer != "" || path == filepath.Dir(path) {
			return answer
		}
		path = filepath.Dir(path)
	}
}

// nodeVersion resolves the SDK as Node would. Where both of its packages are installed, the nearest project
// that names either must name just one.
func nodeVersion(start string) string {
	start, _ = filepath.EvalSymlinks(start)
	project := upwards(start, func(dir string) string {
		if required := manifest(dir).Dependencies; slices.ContainsFunc(nodePackages, func(name string) bool { return required[name] != "" }) {
			return dir
		}
		return ""
	})
	var installed, required []string
	for _, name := range nodePackages {
		version := upwards(start, func(dir string) string {
			return manifest(filepath.Join(dir, "node_modules", name)).Version
		})
		if version == "" {
			continue
		}
		installed = append(installed, version)
		if project != "" && manifest(project).Dependencies[name] != "" {
			required = append(required, version)
		}
	}
	return cmp.Or(only(installed), only(required))
}

func only(versions []string) string {
	if len(versions) != 1 {
		return ""
	}
	return versions[0]
}

func manifest(dir string) (m struct {
	Version      string
	Dependencies map[string]string
}) {
	_ = textfile.ReadJSON(filepath.Join(dir, "package.json"), &m, false) // most folders have none
	return m
}

func pythonVersion(environment string) string {
	var versions []string
	for _, packages := range []string{"lib/python*/site-packages", "Lib/site-packages"} {
		folders, _ := filepath.Glob(filepath.Join(environment, packages, "mcp-[0-9]*.dist-info"))
		for _, folder := range folders {
			versions = append(versions, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(folder), "mcp-"), ".dist-info"))
		}
	}
	return only(slices.Compact(versions))
}

func requiredVersion(dir string) string {
	text, _ := textfile.Read(filepath.Join(dir, "go.mod")) // most folders have none
	if match := goRequirement.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func builtVersion(program string) string {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return ""
	}
	for _, module := range info.Deps {
		if module.Path == goModule && module.Replace == nil {
			return strings.TrimPrefix(module.Version, "v")
		}
	}
	return ""
}

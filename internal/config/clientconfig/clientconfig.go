// Package clientconfig reads a server from the files of MCP clients: those of Claude, Cursor, VS Code,
// Zed, Gemini, Codex and OpenCode.
package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// projectFiles are looked in when only a server's name is given.
var projectFiles = []string{
	".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json", ".gemini/settings.json", ".codex/config.toml",
	"opencode.json", "opencode.jsonc",
}

// clientFolders lie in the workspace that their files are about.
var clientFolders = []string{".vscode", ".cursor", ".gemini", ".codex", ".zed", ".opencode"}

// serverLists are the places where clients keep their servers.
var serverLists = [][]string{
	{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"context_servers"}, {"mcp_servers"},
}

// Read returns the server of this name, which may be left out if the file has only one. Secrets
// that the entry refers to are added to the set.
func Read(path, name string, secrets *secret.Set) (target.Spec, error) {
	path = cmp.Or(withHome(path), projectFile(name))
	if path == "" {
		return target.Spec{}, fmt.Errorf("--server needs --mcp-config, since this folder has none of %s",
			strings.Join(projectFiles, ", "))
	}
	tree, err := textfile.ReadTree(path)
	if err != nil {
		return target.Spec{}, err
	}
	server, err := choose(tree, path, name)
	if err != nil {
		return target.Spec{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return target.Spec{}, err
	}
	r := &reader{workspace: workspace(path), secrets: secrets, gemini: filepath.Base(filepath.Dir(path)) == ".gemini",
		inputs: cmp.Or(tree.Get("inputs"), tree.Get("mcp", "inputs"))}
	spec := r.server(server)
	spec.ClientConfig, spec.ClientServer = path, server.Key
	return spec, errors.Join(r.problems...)
}

// projectFile returns the first that has the server, or else the first that is there, whose error then says why.
func projectFile(name string) (first string) {
	for _, path := range projectFiles {
		tree, err := textfile.ReadTree(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		if err != nil || slices.ContainsFunc(servers(tree), func(m textfile.Member) bool { return m.Key == name }) {
			return path
		}
		first = cmp.Or(first, path)
	}
	return first
}

// workspace is the project that a file is about. The user's own files serve whichever project they work in.
func workspace(path string) string {
	dir := filepath.Dir(path)
	if !slices.Contains(clientFolders, filepath.Base(dir)) {
		return dir
	}
	dir = filepath.Dir(dir)
	if home, _ := os.UserHomeDir(); dir == home {
		dir, _ = os.Getwd()
	}
	return dir
}

func servers(tree *textfile.Node) (found []textfile.Member) {
	for _, keys := range serverLists {
		if list := tree.Get(keys...); list != nil {
			found = append(found, list.Members...)
		}
	}
	if found != nil {
		return found
	}
	// OpenCode's stand among other settings under mcp, and a plugin's at the top.
	return slices.DeleteFunc(slices.Clone(cmp.Or(tree.Get("mcp"), tree).Members), func(m textfile.Member) bool {
		return cmp.Or(m.Value.Get("command"), m.Value.Get("url")) == nil
	})
}

func choose(tree *textfile.Node, path, name string) (textfile.Member, error) {
	listed := servers(tree)
	var names []string
	for _, server := range listed {
		if server.Key == name || name == "" && len(listed) == 1 {
			return server, nil
		}
		names = append(names, server.Key)
	}
	switch {
	case len(listed) == 0 && filepath.Ext(path) == ".toml":
		return textfile.Member{}, fmt.Errorf("%s lists no servers; each belongs in a table [mcp_servers.NAME]", path)
	case len(listed) == 0:
		for _, m := range tree.Members {
			near := textfile.Suggest(m.Key, []string{"mcpServers", "servers"})
			if near != "" && near != m.Key {
				return m, fmt.Errorf("%s: unknown key %q; did you mean %q?", m.Place, m.Key, near)
			}
		}
		return textfile.Member{}, fmt.Errorf(`%s lists no servers; they belong in a map under "mcpServers" or "servers"`, path)
	case name == "":
		return textfile.Member{}, fmt.Errorf("%s has several servers; choose one with --server: %s", path, strings.Join(names, ", "))
	}
	return textfile.Member{}, fmt.Errorf("%s: %w", path, textfile.Unknown("server", name, names))
}

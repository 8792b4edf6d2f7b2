// Package clientconfig reads a server from the files of MCP clients: .mcp.json,
// claude_desktop_config.json, and the mcp.json of Cursor and of VS Code.
package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// projectFiles are looked for when only a server's name is given.
var projectFiles = []string{".mcp.json", ".cursor/mcp.json", ".vscode/mcp.json"}

// serverLists are the places where clients keep their servers.
var serverLists = [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp.servers"}, {"context_servers"}}

// transports are ours for the clients' types. The empty name leaves it to detection.
var transports = map[string]string{"stdio": "", "http": "", "streamable-http": "", "streamablehttp": "", "sse": "sse", "ws": "websocket"}

// Read returns the server of this name, which may be left out if the file has only one. Secrets
// that the entry refers to are added to the set.
func Read(path, name string, secrets *secret.Set) (target.Spec, error) {
	for _, candidate := range projectFiles {
		if _, err := os.Stat(candidate); err == nil && path == "" {
			path = candidate
		}
	}
	if path == "" {
		return target.Spec{}, fmt.Errorf("--server needs --mcp-config, since this folder has none of %s", strings.Join(projectFiles, ", "))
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
	r := &reader{workspace: filepath.Dir(path), inputs: cmp.Or(tree.Get("inputs"), tree.Get("mcp", "inputs")), secrets: secrets}
	if folder := filepath.Base(r.workspace); folder == ".vscode" || folder == ".cursor" {
		r.workspace = filepath.Dir(r.workspace)
	}
	spec := r.server(server)
	spec.ClientConfig, spec.ClientServer = path, server.Key
	return spec, errors.Join(r.problems...)
}

func choose(tree *textfile.Node, path, name string) (textfile.Member, error) {
	var servers []textfile.Member
	for _, keys := range serverLists {
		if list := tree.Get(keys...); list != nil {
			servers = append(servers, list.Members...)
		}
	}
	if servers == nil { // a plugin's .mcp.json has its servers at the top
		servers = slices.DeleteFunc(slices.Clone(tree.Members), func(m textfile.Member) bool { return cmp.Or(m.Value.Get("command"), m.Value.Get("url")) == nil })
	}
	var names []string
	for _, server := range servers {
		names = append(names, server.Key)
		if server.Key == name || name == "" && len(servers) == 1 {
			return server, nil
		}
	}
	switch {
	case len(servers) == 0:
		for _, m := range tree.Members {
			if near := textfile.Suggest(m.Key, []string{"mcpServers", "servers"}); near != "" && near != m.Key {
				return m, fmt.Errorf("%s: unknown key %q; did you mean %q?", m.Place, m.Key, near)
			}
		}
		return textfile.Member{}, fmt.Errorf(`%s lists no servers; they belong in a map under "mcpServers" or "servers"`, path)
	case name == "":
		return textfile.Member{}, fmt.Errorf("%s has several servers; choose one with --server: %s", path, strings.Join(names, ", "))
	}
	return textfile.Member{}, fmt.Errorf("%s: %w", path, textfile.Unknown("server", name, names))
}

// reader gathers every problem of an entry, so that one attempt shows them all.
type reader struct {
	workspace string
	inputs    *textfile.Node
	secrets   *secret.Set
	problems  []error
}

func (r *reader) server(server textfile.Member) target.Spec {
	entry := server.Value
	r.checkSpelling(entry)
	spec := target.Spec{URL: r.text(cmp.Or(entry.Get("url"), entry.Get("serverUrl"), entry.Get("httpUrl")), "url"), Env: r.envFile(entry.Get("envFile"))}
	if command := r.text(entry.Get("command"), "command"); command != "" {
		spec.Command = append([]string{command}, r.list(entry.Get("args"), "args")...)
		spec.Dir = r.path(entry.Get("cwd"), "cwd")
	}
	maps.Copy(spec.Env, r.pairs(entry.Get("env"), "env"))
	headers := r.pairs(entry.Get("headers"), "headers")
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		spec.Headers = append(spec.Headers, name+": "+headers[name])
	}
	if node := entry.Get("type"); !node.Absent() {
		var known bool
		if spec.Transport, known = transports[strings.ToLower(node.Text)]; !known {
			r.problems = append(r.problems, node.Errorf("%w", textfile.Unknown("type", node.Text, []string{"stdio", "http", "sse", "ws"})))
		}
	}
	if !spec.Started() && spec.URL == "" && r.problems == nil {
		r.problems = append(r.problems, fmt.Errorf("%s: the server %q has neither a command nor a url", server.Place, server.Key))
	}
	return spec
}

// checkSpelling lets a client's own keys pass, but not a near miss of one that matters here.
func (r *reader) checkSpelling(entry *textfile.Node) {
	used := []string{"command", "args", "env", "envFile", "cwd", "url", "headers", "type"}
	for _, m := range entry.Members {
		if near := textfile.Suggest(m.Key, used); near != "" && entry.Get(near) == nil {
			r.problems = append(r.problems, fmt.Errorf("%s: unknown key %q; did you mean %q?", m.Place, m.Key, near))
		}
	}
}

func (r *reader) is(node *textfile.Node, what string, kind textfile.Kind) bool {
	if node.Absent() {
		return false
	}
	err := node.Expect(what, kind)
	if err != nil {
		r.problems = append(r.problems, err)
	}
	return err == nil
}

func (r *reader) text(node *textfile.Node, what string) string {
	if !node.Scalar() && !r.is(node, what, textfile.String) {
		return ""
	}
	return r.expand(node)
}

// path is relative to the workspace, which is also what an absent one means.
func (r *reader) path(node *textfile.Node, what string) string {
	path := r.text(node, what)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.workspace, path)
}

func (r *reader) list(node *textfile.Node, what string) (words []string) {
	if r.is(node, what, textfile.List) {
		for _, item := range node.Items {
			words = append(words, r.text(item, "each of "+what))
		}
	}
	return words
}

func (r *reader) pairs(node *textfile.Node, what string) map[string]string {
	values := map[string]string{}
	if r.is(node, what, textfile.Map) {
		for _, m := range node.Members {
			if !m.Value.Absent() {
				values[m.Key] = r.text(m.Value, what+"."+m.Key)
			}
		}
	}
	return values
}

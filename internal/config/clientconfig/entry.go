package clientconfig

import (
	"cmp"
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

// transports are ours for the clients' types. The empty name leaves it to detection.
var transports = map[string]string{
	"stdio": "", "local": "", "remote": "", "http": "", "streamable-http": "", "streamable_http": "", "streamablehttp": "",
	"sse": "sse", "ws": "websocket",
}

// reader gathers every problem of an entry, so that one attempt shows them all.
type reader struct {
	workspace string
	// gemini says that the file is Gemini's, which fills in $NAME even inside a script.
	gemini   bool
	inputs   *textfile.Node
	secrets  *secret.Set
	problems []error
}

func (r *reader) server(server textfile.Member) target.Spec {
	entry := server.Value
	r.checkSpelling(entry)
	spec := target.Spec{Command: r.command(entry), Env: r.environment(entry), Headers: r.headers(entry),
		URL: r.text(cmp.Or(entry.Get("httpUrl"), entry.Get("url"), entry.Get("serverUrl")), "url")}
	if spec.Started() {
		spec.Dir = r.path(entry.Get("cwd"), "cwd")
	}
	if node := entry.Get("type"); !node.Absent() {
		var known bool
		if spec.Transport, known = transports[strings.ToLower(node.Text)]; !known {
			r.fail(node, textfile.Unknown("type", node.Text, []string{"stdio", "local", "http", "remote", "sse", "ws"}))
		}
	}
	if !spec.Started() && spec.URL == "" && r.problems == nil {
		r.problems = append(r.problems, fmt.Errorf("%s: the server %q has neither a command nor a url", server.Place, server.Key))
	}
	return spec
}

func (r *reader) fail(node *textfile.Node, err error) {
	if err != nil {
		r.problems = append(r.problems, node.Errorf("%w", err))
	}
}

// command is a word with args, or OpenCode's one list.
func (r *reader) command(entry *textfile.Node) (words []string) {
	node := entry.Get("command")
	if node != nil && node.Kind == textfile.List {
		words = r.list(node, "command")
	} else if program := r.text(node, "command"); program != "" {
		words = []string{program}
	}
	if words == nil {
		return nil
	}
	return append(words, r.list(entry.Get("args"), "args")...)
}

func (r *reader) environment(entry *textfile.Node) map[string]string {
	values := r.envFile(entry.Get("envFile"))
	for _, name := range r.list(entry.Get("env_vars"), "env_vars") { // Codex passes on those that are set
		if value, set := os.LookupEnv(name); set {
			values[name] = value
		}
	}
	maps.Copy(values, r.pairs(entry.Get("environment"), "environment"))
	maps.Copy(values, r.pairs(entry.Get("env"), "env"))
	return values
}

// headers leaves those that Codex takes from variables as ${NAME}, which the target fills in and keeps secret.
func (r *reader) headers(entry *textfile.Node) (lines []string) {
	values := r.pairs(cmp.Or(entry.Get("headers"), entry.Get("http_headers")), "headers")
	for name, variable := range r.pairs(entry.Get("env_http_headers"), "env_http_headers") {
		if os.Getenv(variable) != "" {
			values[name] = "${" + variable + "}"
		}
	}
	if variable := r.text(entry.Get("bearer_token_env_var"), "bearer_token_env_var"); variable != "" {
		values["Authorization"] = "Bearer ${" + variable + "}"
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, name+": "+values[name])
	}
	return lines
}

// checkSpelling lets a client's own keys pass, but not a near miss of one that matters here.
func (r *reader) checkSpelling(entry *textfile.Node) {
	used := strings.Fields("command args env environment env_vars envFile cwd url httpUrl serverUrl type " +
		"headers http_headers env_http_headers bearer_token_env_var")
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
	return r.expand(node, true)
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
	if !r.is(node, what, textfile.List) {
		return nil
	}
	for i, item := range node.Items {
		if item.Scalar() && i > 0 && scriptOption.MatchString(node.Items[i-1].Text) {
			words = append(words, r.expand(item, r.gemini)) // $NAME is the shell's to fill in
		} else {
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

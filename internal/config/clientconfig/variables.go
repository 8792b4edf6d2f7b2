package clientconfig

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
)

var (
	notInName = regexp.MustCompile(`\W`)
	// anyReference matches ${...}, and the other ways to write it: $NAME, and OpenCode's {env:NAME}.
	anyReference = regexp.MustCompile(`\$\{[^{}]+\}|\$[A-Za-z_]\w*|\{env:\w+\}`)
	// loneVariable is a value that cannot be meant as it stands.
	loneVariable = regexp.MustCompile(`^(Bearer )?\$[A-Z_][A-Z0-9_]*$`)
	scriptOption = regexp.MustCompile(`^(-[a-z]?c|-e|-Command)$`)
)

// expand fills in a leading ~ and the variables. A $NAME that is not set stays, since a password may hold one by chance.
func (r *reader) expand(node *textfile.Node, bare bool) string {
	braced := anyReference.ReplaceAllStringFunc(node.Text, func(written string) string {
		_, set := os.LookupEnv(written[1:])
		meant := set || loneVariable.MatchString(node.Text)
		switch {
		case written[0] == '{':
			return "$" + written
		case written[1] != '{' && bare && meant:
			return "${env:" + written[1:] + "}"
		}
		return written
	})
	text, err := shellwords.Expand(withHome(braced), r.variable)
	r.fail(node, err)
	return text
}

func withHome(path string) string {
	home, err := os.UserHomeDir()
	atHome := path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
	if err != nil || !atHome {
		return path
	}
	return home + path[1:]
}

func (r *reader) variable(name string) (string, error) {
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return r.workspace, nil
	case "workspaceFolderBasename":
		return filepath.Base(r.workspace), nil
	case "userHome":
		return os.UserHomeDir()
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	}
	if id, asked := strings.CutPrefix(name, "input:"); asked {
		return r.input(id)
	}
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(name, "env:"), ":-")
	value, set := os.LookupEnv(name)
	switch {
	case value == "" && hasFallback:
		return fallback, nil
	case notInName.MatchString(name) && !set:
		return "", fmt.Errorf("${%s} is known only to the editor; write its value, or use ${env:NAME}", name)
	case !set:
		return "", shellwords.Unset(name)
	}
	r.secrets.AddVariable(name, value)
	return value, nil
}

// input takes from a variable what VS Code would prompt for: ${input:api-key} is API_KEY.
func (r *reader) input(id string) (string, error) {
	var declared *textfile.Node
	if r.inputs != nil {
		for _, item := range r.inputs.Items {
			if item.Get("id").Value() == id {
				declared = item
			}
		}
	}
	name := strings.ToUpper(notInName.ReplaceAllString(id, "_"))
	value, set := os.LookupEnv(name)
	if fallback := declared.Get("default"); !set && fallback.Scalar() {
		value, set = fallback.Text, true
	}
	if !set {
		return "", fmt.Errorf("the editor would ask for ${input:%s}; export %s with its value", id, name)
	}
	r.secrets.AddVariable(name, value)
	if declared.Get("password").Value() == true {
		r.secrets.Add(value)
	}
	return value, nil
}

// envFile reads NAME=VALUE lines, as in a .env file.
func (r *reader) envFile(node *textfile.Node) map[string]string {
	values := map[string]string{}
	if node.Absent() {
		return values
	}
	path := r.path(node, "envFile")
	data, err := textfile.Read(path)
	r.fail(node, err)
	for i, line := range strings.Split(string(data), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if value, closed := unquote(strings.TrimSpace(value)); found && closed {
			values[strings.TrimSpace(name)] = value
		} else {
			r.problems = append(r.problems, fmt.Errorf("%s:%d: this is not NAME=VALUE on one line", path, i+1))
		}
	}
	return values
}

func unquote(value string) (text string, closed bool) {
	if quoted, err := strconv.QuotedPrefix(value); err == nil && value[0] == '"' {
		text, _ = strconv.Unquote(quoted)
		return text, true
	}
	if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
		text, _, closed = strings.Cut(value[1:], value[:1])
		return text, closed
	}
	text, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(text), true
}

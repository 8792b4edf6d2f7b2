package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
)

// setting is the value that one source gives a key.
type setting struct {
	node *textfile.Node
	// values are what the key's flag is set to, once for each.
	values []string
	origin string
}

// layer is the settings of one source, by key.
type layer map[string]setting

// readLayer reads a map of keys, whose relative paths start in dir.
func (c *Config) readLayer(tree *textfile.Node, dir string) (layer, error) {
	l := layer{}
	if tree.Absent() {
		return l, nil
	}
	if err := tree.Expect("a config", textfile.Map); err != nil {
		return nil, err
	}
	var ignored []string
	for _, m := range tree.Members {
		m = c.translate(m)
		key, known := c.key(m.Key)
		switch {
		case known && m.Value.Absent(), m.Key == "$schema":
		case known:
			if earlier, twice := l[key.Name]; twice {
				return nil, fmt.Errorf("%s: %s is also set at %s; keep one of them", m.Place, key.Name, earlier.origin)
			}
			values, err := key.read(m.Value, dir)
			if err != nil {
				return nil, err
			}
			l[key.Name] = setting{m.Value, values, m.Place}
		case m.Key == "formatVersion":
			if err := m.Value.CheckVersion(1); err != nil {
				return nil, err
			}
		case slices.Contains(withoutEffect, m.Key):
			ignored = append(ignored, m.Key)
		case m.Key == "mcpServers" || m.Key == "servers":
			return nil, fmt.Errorf("%s: this is an MCP client's file; pass it with --mcp-config", m.Place)
		default:
			return nil, fmt.Errorf("%s: %w", m.Place, c.unknownKey(m.Key))
		}
	}
	if len(ignored) > 0 {
		c.notef("%s: these keys have no effect here: %s", c.Path, strings.Join(ignored, ", "))
	}
	return l, nil
}

// key also knows a key by its flag in snake case, which is how mcp-fuzzer names them.
func (c *Config) key(name string) (Key, bool) {
	at := slices.IndexFunc(c.keys, func(k Key) bool {
		return k.Name == name || k.Flag != "" && strings.ReplaceAll(k.Flag, "-", "_") == name
	})
	if at < 0 {
		return Key{}, false
	}
	return c.keys[at], true
}

func (c *Config) unknownKey(name string) error {
	var names []string
	for _, key := range c.keys {
		if key.Flag != "" && key.Flag == strings.TrimLeft(name, "-") {
			return fmt.Errorf("unknown key %q; did you mean %q?", name, key.Name)
		}
		names = append(names, key.Name)
	}
	return textfile.Unknown("key", name, names)
}

// readVariables reads PREFIX_KEY for each key. A list or a map is written as JSON.
func (c *Config) readVariables(prefix string) (layer, error) {
	l, known := layer{}, []string{"CONFIG"}
	for _, key := range c.keys {
		for _, suffix := range []string{variable(cmp.Or(key.Flag, key.Name)), variable(key.Name)} {
			known = append(known, suffix)
			name := prefix + suffix
			value := strings.TrimSpace(os.Getenv(name))
			if value == "" {
				continue
			}
			node, err := &textfile.Node{Kind: textfile.String, Text: value, Place: name}, error(nil)
			if key.kind >= list && strings.IndexByte("[{", value[0]) >= 0 {
				node, err = textfile.ParseTree(name, []byte(value))
			}
			if err != nil {
				return nil, err
			}
			values, err := key.read(node, "")
			if err != nil {
				return nil, err
			}
			l[key.Name] = setting{node, values, name}
		}
	}
	c.noteMisspeltVariables(prefix, known)
	return l, nil
}

// noteMisspeltVariables refuses nothing, since people may use the prefix for variables of their own.
func (c *Config) noteMisspeltVariables(prefix string, known []string) {
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(entry, "=")
		if suffix, ours := strings.CutPrefix(name, prefix); ours && !slices.Contains(known, suffix) {
			if near := textfile.Suggest(suffix, known); near != "" {
				c.notef("%s is not used; did you mean %s?", name, prefix+near)
			}
		}
	}
}

// read checks a value, and words it for the key's flag.
func (k Key) read(node *textfile.Node, dir string) (values []string, err error) {
	switch {
	case k.kind == structured:
		return nil, nil
	case node.Kind == textfile.Map && (k.kind == pairs || k.kind == headers):
		return k.readMap(node)
	}
	items := []*textfile.Node{node}
	if k.kind >= list {
		items = itemsOf(node)
	}
	for _, item := range items {
		value, err := k.scalar(item)
		if err != nil {
			return nil, err
		}
		if k.path || k.Flag == "plugin" {
			value = resolvePaths(k, value, dir)
		}
		values = append(values, value)
	}
	return values, nil
}

// itemsOf takes a lone value for a list of one.
func itemsOf(node *textfile.Node) []*textfile.Node {
	switch {
	case node.Absent():
		return nil
	case node.Kind == textfile.List:
		return node.Items
	}
	return []*textfile.Node{node}
}

func (k Key) readMap(node *textfile.Node) (values []string, err error) {
	for _, m := range node.Members {
		switch {
		case m.Value.Absent() && k.Flag == "env":
			values = append(values, m.Key)
		case !m.Value.Scalar():
			return nil, m.Value.Expect(k.Name+"."+m.Key, textfile.String)
		case k.kind == headers:
			values = append(values, m.Key+": "+m.Value.Text)
		default:
			values = append(values, m.Key+"="+m.Value.Text)
		}
	}
	return values, nil
}

var booleans = map[string]string{"true": "true", "yes": "true", "on": "true", "1": "true", "false": "false", "no": "false", "off": "false", "0": "false"}

var wholeNumber = regexp.MustCompile(`^\+?0*(\d+)(?:\.0*)?$`)

// withoutExponent writes 2e3 as 2000, and leaves any other text as it is.
func withoutExponent(text string) string {
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") && number < 1<<53 {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}

func (k Key) scalar(node *textfile.Node) (string, error) {
	value, wanted := node.Text, "text"
	valid := node.Scalar()
	switch trimmed := strings.TrimSpace(value); k.kind {
	case boolean:
		value, wanted = booleans[strings.ToLower(trimmed)], "true or false"
		valid = value != ""
	case integer:
		// Leading zeros go, or the flag would read the number as octal.
		value, wanted = wholeNumber.ReplaceAllString(strings.ReplaceAll(withoutExponent(trimmed), "_", ""), "$1"), "a whole number from 0 to 2^64-1"
		_, err := strconv.ParseUint(value, 10, 64)
		valid = err == nil
	case number:
		_, err := strconv.ParseFloat(trimmed, 64)
		value, wanted, valid = trimmed, "a number", err == nil
	case duration:
		value, wanted = withoutExponent(trimmed), "a number of seconds"
	}
	switch {
	case !valid && node.Scalar():
		return "", node.Errorf("%s must be %s, not %q", k.Name, wanted, node.Text)
	case !valid:
		return "", node.Errorf("%s must be %s, not %s", k.Name, wanted, node.Kind)
	case k.choices != nil:
		value = strings.ToLower(strings.TrimSpace(value))
		if !slices.Contains(k.choices, value) {
			return "", node.Errorf("%s must be one of %s, not %q", k.Name, strings.Join(k.choices, ", "), node.Text)
		}
	}
	return value, nil
}

// resolvePaths treats a plugin as a command line, in which only words that begin with a dot are paths.
func resolvePaths(k Key, value, dir string) string {
	if k.Flag == "upstream" && value == standin.Fake {
		return value
	}
	if k.Flag != "plugin" {
		return resolve(value, dir)
	}
	words, err := shellwords.Split(value)
	if err != nil || dir == "" || dir == "." {
		return value
	}
	for i, word := range words {
		if strings.HasPrefix(word, ".") {
			word, _ = filepath.Abs(resolve(word, dir))
		}
		words[i] = shellwords.Quote(word)
	}
	return strings.Join(words, " ")
}

func resolve(path, dir string) string {
	if rest, atHome := strings.CutPrefix(path, "~/"); atHome {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// FileNames are looked for in the current folder, in this order.
var FileNames = []string{"shakedown.yaml", "shakedown.yml", "shakedown.json", "mcp-wringer.config.json", "mcp-fuzzer.yml", "mcp-fuzzer.yaml"}

var (
	// naming keys say which server is meant, and placing keys how that one is reached. A source that
	// names a server replaces all of them.
	namingKeys  = []string{"command", "url", "mcpConfig", "server"}
	placingKeys = []string{"args", "transport", "cwd", "reset"}
)

// Request is what the command line says.
type Request struct {
	Keys  []Key
	Flags *pflag.FlagSet
	// Path is the value of --config.
	Path string
	// Command and URL are the server named outside the config, and Named says whether one is, in any way.
	Command []string
	URL     string
	Named   bool
	// Stranger says that someone else chose that server, which must then get nothing that the config grants.
	Stranger bool
	// Except lists flags that the config must leave alone.
	Except []string
}

// Config is the merged settings. Its zero value changes nothing.
type Config struct {
	// Path is the file that was read, if one was.
	Path string
	// Command is the server's command line, if the config gives the server.
	Command []string
	// UpstreamAnswers pin what the stand-in answers.
	UpstreamAnswers []scenario.UpstreamAnswer
	// Actors are the users as whom steps can be sent.
	Actors []target.Actor
	// Notes are for the user.
	Notes []string

	keys     []Key
	settings layer
	choices
}

func (c *Config) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Load merges the profile, the file and the variables, each over the last, and sets the flags that
// the command line left alone.
func Load(request Request) (*Config, error) {
	c := &Config{keys: request.Keys, settings: layer{}, Path: findFile(request.Path)}
	layers, err := c.readSources()
	if err != nil {
		return nil, err
	}
	if layers, err = c.withProfile(layers, request.Flags); err != nil {
		return nil, err
	}
	for _, l := range layers {
		c.merge(l)
	}
	c.yieldTo(request)
	if err := c.readStructured(); err != nil {
		return nil, err
	}
	return c, c.setFlags(request)
}

func findFile(named string) string {
	if path := cmp.Or(named, os.Getenv("SHAKEDOWN_CONFIG"), os.Getenv("MCP_WRINGER_CONFIG")); path == "none" {
		return ""
	} else if path != "" {
		return path
	}
	for _, name := range FileNames {
		if _, err := os.Stat(name); err == nil {
			return name
		}
	}
	return ""
}

// dir is where the file's relative paths start. The other tools start theirs in the current folder.
func (c *Config) dir() string {
	if c.foreign() {
		return "."
	}
	return filepath.Dir(c.Path)
}

func (c *Config) readSources() ([]layer, error) {
	var tree *textfile.Node
	var err error
	if c.Path != "" {
		if tree, err = textfile.ReadTree(c.Path); err != nil {
			return nil, err
		}
	}
	file, fileErr := c.readLayer(tree, c.dir())
	if command, set := file["command"]; set && file["cwd"].node == nil && c.dir() != "." {
		file["cwd"] = setting{values: []string{c.dir()}, origin: command.origin}
	}
	theirs, theirErr := c.readVariables("MCP_WRINGER_")
	ours, ourErr := c.readVariables("SHAKEDOWN_")
	return []layer{file, theirs, ours}, cmp.Or(fileErr, theirErr, ourErr)
}

// withProfile puts the keys of a profile that the config defines under all others. The profile flag
// then only picks the built-in budget that it starts from.
func (c *Config) withProfile(layers []layer, flags *pflag.FlagSet) ([]layer, error) {
	var names []string
	for _, profile := range campaign.Profiles {
		names = append(names, profile.Name)
	}
	chosen, defined := setting{values: names[:1]}, map[string]layer{}
	for _, l := range layers {
		if s, set := l["profile"]; set {
			chosen = s
		}
		err := eachMember(l["profiles"].node, "profiles", func(m textfile.Member) (err error) {
			defined[m.Key], err = c.readLayer(m.Value, c.dir())
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if flags.Changed("profile") {
		chosen = setting{values: []string{flags.Lookup("profile").Value.String()}, origin: "--profile"}
	}
	name := chosen.values[0]
	profile, custom := defined[name]
	if !custom && !slices.Contains(names, name) {
		return nil, fmt.Errorf("%s: %w", chosen.origin, textfile.Unknown("profile", name, slices.AppendSeq(names, maps.Keys(defined))))
	}
	c.profile, c.budget = name, name
	if !slices.Contains(names, name) {
		c.budget = names[0]
	}
	if base, set := profile["profile"]; set {
		c.budget = base.values[0]
		if !slices.Contains(names, c.budget) {
			return nil, base.node.Errorf("a profile can only start from %s", strings.Join(names, ", "))
		}
		delete(profile, "profile")
	}
	return append([]layer{profile}, layers...), nil
}

func (l layer) namesServer() bool {
	return slices.ContainsFunc(namingKeys, func(name string) bool { return l[name].origin != "" })
}

func (l layer) drop(names ...string) {
	maps.DeleteFunc(l, func(name string, _ setting) bool { return slices.Contains(names, name) })
}

func (c *Config) merge(l layer) {
	if l.namesServer() {
		c.replaceServer(l["command"].node == nil && l["url"].node == nil && l["mcpConfig"].node == nil, strings.Join(l["url"].values, ""))
	}
	if l["timeout"].node != nil || l["timeoutMs"].node != nil {
		c.settings.drop("timeout", "timeoutMs")
	}
	for name, s := range l {
		key, _ := c.key(name)
		if earlier, set := c.settings[name]; set {
			s = key.merged(earlier, s)
		}
		c.settings[name] = s
	}
}

// merged lets maps merge by name and denials add up. Every other value replaces the earlier one.
func (k Key) merged(earlier, later setting) setting {
	nameOf := func(value string) string {
		if k.kind == headers {
			value, _, _ = strings.Cut(strings.ToLower(value), ":")
		}
		value, _, _ = strings.Cut(value, "=")
		return strings.TrimSpace(value)
	}
	switch {
	case k.kind == pairs || k.kind == headers || k.Flag == "deny-tool":
		later.values = append(slices.DeleteFunc(slices.Clone(earlier.values), func(old string) bool {
			return slices.ContainsFunc(later.values, func(value string) bool { return nameOf(value) == nameOf(old) })
		}), later.values...)
	case k.kind == structured && earlier.node.Kind == textfile.Map && later.node.Kind == textfile.Map:
		kept := slices.DeleteFunc(slices.Clone(earlier.node.Members), func(m textfile.Member) bool { return later.node.Get(m.Key) != nil })
		later.node = &textfile.Node{Kind: textfile.Map, Place: later.node.Place, Members: append(kept, later.node.Members...)}
	default:
		return later
	}
	later.origin = earlier.origin + ", " + later.origin
	return later
}

// replaceServer forgets the server named so far. What was granted to one URL does not pass to another.
func (c *Config) replaceServer(sameFile bool, url string) {
	if !c.settings.namesServer() {
		return
	}
	if old := c.settings["url"].values; old != nil && old[0] != url {
		if dropped := c.dropGrants(); dropped != nil {
			c.notef("not used, since they belong to the config's own URL: %s", strings.Join(dropped, ", "))
		}
	}
	file, named := c.settings["mcpConfig"]
	c.settings.drop(slices.Concat(namingKeys, placingKeys)...)
	if sameFile && named {
		c.settings["mcpConfig"] = file
	}
}

func (c *Config) dropGrants() (dropped []string) {
	for _, name := range slices.Sorted(maps.Keys(c.settings)) {
		credential := name == "headers" || name == "actors" || strings.HasPrefix(name, "auth") || strings.HasPrefix(name, "oauth")
		if credential || name == "allowNonLoopback" {
			dropped = append(dropped, name)
		}
	}
	c.settings.drop(dropped...)
	return dropped
}

func (c *Config) yieldTo(request Request) {
	if request.Named {
		onlyServer := request.Flags.Changed("server") && !request.Flags.Changed("mcp-config")
		c.replaceServer(onlyServer, request.URL)
	}
	if request.Stranger {
		c.dropGrants()
		c.settings.drop("env", "inheritEnvironment", "allowTools")
	}
	if request.Flags.Changed("timeout") || request.Flags.Changed("timeout-ms") {
		c.settings.drop("timeout", "timeoutMs")
	}
}

func (c *Config) setFlags(request Request) error {
	for _, key := range c.keys {
		flag := request.Flags.Lookup(key.Flag)
		s, set := c.settings[key.Name]
		if flag == nil || slices.Contains(request.Except, key.Flag) {
			continue
		}
		if key.kind == structured && (flag.Changed || s.values == nil) {
			continue
		}
		given := setting{values: flagValues(flag), origin: "--" + flag.Name}
		var err error
		if key.Flag == "env" {
			if s.values, err = expandAll(s.values); err != nil {
				return fmt.Errorf("%s: %w", s.origin, err)
			}
		}
		switch {
		case flag.Changed && set:
			s = key.merged(s, given)
		case flag.Changed:
			s = given
		case !set && (key.Flag != "profile" || c.budget == c.profile):
			continue
		}
		c.settings[key.Name] = s
		if key.Flag == "profile" {
			s.values = []string{c.budget}
		}
		if slice, repeats := flag.Value.(pflag.SliceValue); repeats {
			err = slice.Replace(s.values)
		} else if !flag.Changed || key.Flag == "profile" {
			err = flag.Value.Set(s.values[0])
		}
		flag.Changed = true
		if err != nil {
			return fmt.Errorf("%s: %s: %w", s.origin, key.Name, err)
		}
	}
	return nil
}

func flagValues(flag *pflag.Flag) []string {
	if slice, repeats := flag.Value.(pflag.SliceValue); repeats {
		return slice.GetSlice()
	}
	return []string{flag.Value.String()}
}

// expandAll fills in ${NAME}, so that a config need hold no secret.
func expandAll(values []string) ([]string, error) {
	var expanded []string
	for _, value := range values {
		text, err := shellwords.Expand(value, shellwords.Variable)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, text)
	}
	return expanded, nil
}

func eachMember(node *textfile.Node, what string, visit func(textfile.Member) error) error {
	if node.Absent() {
		return nil
	}
	err := node.Expect(what, textfile.Map)
	for _, m := range node.Members {
		if err == nil {
			err = visit(m)
		}
	}
	return err
}

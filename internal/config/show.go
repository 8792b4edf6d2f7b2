package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const originColumn = 56

// Show words each value that the command would use as a line of YAML, with its origin as a comment.
// The values of variables and headers are left out.
func (c *Config) Show(request Request) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# config file: %s\n", cmp.Or(c.Path, "none"))
	for _, key := range c.keys {
		value, origin := c.shown(key, request)
		if origin == "" {
			continue
		}
		line := key.Name + ": " + value
		fmt.Fprintf(&out, "%s%s# %s\n", line, strings.Repeat(" ", max(2, originColumn-utf8.RuneCountInString(line))), origin)
	}
	return out.String()
}

func (c *Config) shown(key Key, request Request) (value, origin string) {
	s, set := c.settings[key.Name]
	flag := request.Flags.Lookup(key.Flag)
	budget, _ := campaign.FindProfile(c.budget)
	alsoFlag := key.kind == structured && flag != nil
	shownElsewhere := key.Name == "args" || key.Name == "profiles"
	switch {
	case key.Name == "command" && len(request.Command) > 0:
		return jsonvalue.Text(request.Command), "the command line"
	case key.Name == "command" && set:
		return jsonvalue.Text(c.Command), s.origin
	case alsoFlag && (flag.Changed || !set):
		if flag.Changed && (s.values == nil || s.values[0] != flag.Value.String()) {
			return flag.Value.String(), "--" + flag.Name
		}
		return flag.Value.String(), cmp.Or(s.origin, "default")
	case key.kind == structured && set && !shownElsewhere:
		return jsonvalue.Text(s.node.Value()), s.origin
	case flag == nil || key.hidden && !set:
		return "", ""
	case key.Flag == "profile":
		return jsonvalue.Text(c.profile), cmp.Or(s.origin, "default")
	case key.Flag == "cases" && !set:
		return fmt.Sprint(budget.Cases), "profile " + budget.Name
	case key.Flag == "duration-ms" && !set:
		return fmt.Sprint(budget.Duration.Milliseconds()), "profile " + budget.Name
	case !set && key.kind != boolean && slices.Contains([]string{"", "0", "[]"}, flag.DefValue):
		return "null", "default"
	}
	return key.format(flagValues(flag)), cmp.Or(s.origin, "default")
}

func (k Key) format(values []string) string {
	switch {
	case k.kind == text:
		return jsonvalue.Text(values[0])
	case k.kind < list:
		return values[0]
	}
	shown := []string{}
	for _, value := range values {
		if name, _, set := strings.Cut(value, "="); k.Flag == "env" && set {
			value = name + "=" + secret.Mask
		} else if name, _, _ := strings.Cut(value, ":"); k.kind == headers && !strings.Contains(value, "${") {
			value = name + ": " + secret.Mask
		}
		shown = append(shown, value)
	}
	return jsonvalue.Text(shown)
}

package command

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcp-shakedown/shakedown/internal/config"
)

// requireCurrent compares a generated file under docs/ with its text, or with -update rewrites it.
func requireCurrent(t *testing.T, name, text string) {
	t.Helper()
	path := "../../docs/" + name
	if *update {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, _ := os.ReadFile(path); strings.ReplaceAll(string(stored), "\r\n", "\n") != text {
		t.Errorf("docs/%s is stale; run: go test ./internal/command -run IsCurrent -update", name)
	}
}

// allCommands lists a command and those under it.
func allCommands(cmd *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{cmd}
	for _, child := range cmd.Commands() {
		commands = append(commands, allCommands(child)...)
	}
	return commands
}

func fullRoot() *cobra.Command { return (&app{}).root() }

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	for _, cmd := range allCommands(fullRoot()) {
		if !strings.Contains(cmd.UsageString(), "Examples:") || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("`%s --help` has no example of that command", cmd.CommandPath())
		}
	}
}

func TestReferenceIsCurrent(t *testing.T) {
	root := fullRoot()
	r := reference{keys: configKeys(root)}
	r.WriteString("# Command reference\n\n<!-- Generated: go test ./internal/command -run IsCurrent -update -->\n\n" +
		"[Running](running.md#exit-codes) has the exit codes. The column \"config key\" gives a flag's name in [shakedown.yaml](configuration.md).\n\n| command | job |\n|---|---|\n")
	commands := slices.DeleteFunc(allCommands(root)[1:], func(cmd *cobra.Command) bool {
		return !cmd.IsAvailableCommand() || cmd.Parent().Name() == "completion"
	})
	for _, cmd := range commands {
		name := strings.TrimPrefix(cmd.CommandPath(), "shakedown ")
		fmt.Fprintf(&r.Builder, "| [`%s`](#shakedown-%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), cmd.Short)
	}
	server, run := &cobra.Command{}, &cobra.Command{}
	new(targetFlags).add(server, 0)
	new(runFlags).add(run, 0)
	// A default differs from command to command, so each lists its own timeout.
	shared := func(cmd *cobra.Command) []*pflag.Flag {
		return slices.DeleteFunc(visibleFlags(cmd), func(f *pflag.Flag) bool { return f.Name == "timeout" })
	}
	groups := []flagGroup{{"Server flags", shared(server)}, {"Run flags", without(shared(run), shared(server))}}
	for _, group := range groups {
		fmt.Fprintf(&r.Builder, "\n## %s\n", group.title)
		r.table(group.flags, true)
	}
	for _, cmd := range commands {
		r.command(cmd, groups)
	}
	requireCurrent(t, "cli.md", r.String())
}

type reference struct {
	strings.Builder
	keys []config.Key
}

// flagGroup is flags that several commands share, and that are listed once.
type flagGroup struct {
	title string
	flags []*pflag.Flag
}

// sentence names those of the group that a command takes, or those that it does not, whichever are fewer.
func (g flagGroup) sentence(taken []*pflag.Flag) string {
	link := fmt.Sprintf("[%s](#%s)", strings.ToLower(g.title), strings.ToLower(strings.ReplaceAll(g.title, " ", "-")))
	names := func(flags []*pflag.Flag) string {
		var quoted []string
		for _, f := range flags {
			quoted = append(quoted, "`--"+f.Name+"`")
		}
		return strings.Join(quoted, ", ")
	}
	switch others := without(g.flags, taken); {
	case len(others) == 0:
		return "It takes the " + link + "."
	case len(others) < len(taken):
		return "It takes the " + link + ", except " + names(others) + "."
	}
	return "Of the " + link + ", it takes " + names(taken) + "."
}

func visibleFlags(cmd *cobra.Command) (flags []*pflag.Flag) {
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if !f.Hidden && f.Name != "help" {
			flags = append(flags, f)
		}
	})
	return flags
}

func without(flags, others []*pflag.Flag) []*pflag.Flag {
	return slices.DeleteFunc(slices.Clone(flags), func(f *pflag.Flag) bool {
		return slices.ContainsFunc(others, func(o *pflag.Flag) bool { return o.Name == f.Name && o.Usage == f.Usage && o.DefValue == f.DefValue })
	})
}

func (r *reference) command(cmd *cobra.Command, groups []flagGroup) {
	fmt.Fprintf(&r.Builder, "\n## %s\n\n%s.\n", cmd.CommandPath(), cmd.Short)
	if cmd.Long != "" && cmd.Name() != "completion" {
		fmt.Fprintf(&r.Builder, "\n%s\n", strings.TrimSpace(cmd.Long))
	}
	fmt.Fprintf(&r.Builder, "\nUsage: `%s`\n\n```sh%s\n```\n", cmd.UseLine(), strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	flags := visibleFlags(cmd)
	for _, group := range groups {
		own := without(flags, group.flags)
		if shared := without(flags, own); len(shared) > 2 {
			r.WriteString("\n" + group.sentence(shared) + "\n")
			flags = own
		}
	}
	r.table(flags, cmd.Parent() == cmd.Root() && slices.Contains(keyCommands, cmd.Name()))
}

func (r *reference) table(flags []*pflag.Flag, withKeys bool) {
	if len(flags) == 0 {
		return
	}
	if withKeys {
		r.WriteString("\n| flag | meaning | config key |\n|---|---|---|\n")
	} else {
		r.WriteString("\n| flag | meaning |\n|---|---|\n")
	}
	for _, f := range flags {
		value, meaning := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
			meaning += " (default: " + f.DefValue + ")"
		}
		if _, repeats := f.Value.(pflag.SliceValue); repeats {
			meaning += "; repeatable"
		}
		cells := []string{"`" + name + "`", strings.NewReplacer("<", "&lt;", "*", `\*`).Replace(meaning)}
		if at := slices.IndexFunc(r.keys, func(k config.Key) bool { return k.Flag == f.Name }); withKeys && at >= 0 {
			cells = append(cells, "`"+r.keys[at].Name+"`")
		} else if withKeys {
			cells = append(cells, "")
		}
		for _, cell := range cells {
			r.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		r.WriteString("|\n")
	}
}

package command

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/config"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
)

var (
	// The flags of keyCommands are the config's keys. Each configured command takes those that it has.
	keyCommands        = []string{"run", "fuzz", "conform", "scan"}
	replayCommands     = []string{"replay", "minimize"}
	configuredCommands = slices.Concat(keyCommands, replayCommands, []string{"inspect", "list", "explain", "merge",
		"call", "test", "snapshot", "diff", "hosts"})
)

func configKeys(root *cobra.Command) []config.Key {
	var flagSets []*pflag.FlagSet
	for _, name := range keyCommands {
		if cmd, _, err := root.Find([]string{name}); err == nil {
			flagSets = append(flagSets, cmd.LocalFlags(), cmd.InheritedFlags())
		}
	}
	return config.Keys(flagSets...)
}

func addConfigFlags(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if slices.Contains(configuredCommands, cmd.Name()) {
			cmd.Flags().StringP("config", "c", "", "read settings from this `file`, or from none (default: shakedown.yaml, if it exists)")
			cmd.Flags().Bool("show-config", false, "show each setting with its origin, and do nothing else")
		}
	}
}

// configure gives the flags that the command line left alone their values from the config.
func (a *app) configure(cmd *cobra.Command, args []string) error {
	if cmd.Parent() != cmd.Root() || !slices.Contains(configuredCommands, cmd.Name()) {
		return nil
	}
	request := configRequest(cmd, args)
	settings, err := config.Load(request)
	if err != nil {
		return err
	}
	a.config = *settings
	for _, note := range settings.Notes {
		a.notef("%s", note)
	}
	if show, _ := cmd.Flags().GetBool("show-config"); show {
		url, _ := cmd.Flags().GetString("url")
		a.secrets.AddVariable("", url)
		return cmp.Or(a.print(render.InertLines(settings.Show(request))), error(exitCode(0)))
	}
	return nil
}

func configRequest(cmd *cobra.Command, args []string) config.Request {
	flags := cmd.Flags()
	request := config.Request{Keys: configKeys(cmd.Root()), Flags: flags}
	request.Path, _ = flags.GetString("config")
	_, request.Command = splitAtDash(cmd, args)
	request.Named = len(request.Command) > 0 || flags.Changed("mcp-config") || flags.Changed("server")
	for _, name := range []string{"url", "endpoint", "server-url"} {
		if flags.Changed(name) {
			request.Named, request.URL = true, flags.Lookup(name).Value.String()
		}
	}
	if !slices.Contains(replayCommands, cmd.Name()) {
		return request
	}
	request.Except = []string{"duration-ms"} // a run's budget is not that of minimizing
	// A file that cannot be read is the command's to report.
	if file, err := reproducer.Read(args[0]); err == nil && !request.Named && file.Target.Named() {
		trust, _ := flags.GetBool("trust")
		request.Named, request.URL, request.Stranger = true, file.Target.URL, !trust && !file.Trusted()
	}
	return request
}

// applyConfig sets what no flag carries. It comes after the plugins, whose parts the config may name.
func (a *app) applyConfig(options *campaign.Options) (err error) {
	if a.reporters, err = a.config.Reporters(a.reporters); err != nil {
		return err
	}
	return a.config.Apply(options, a.generators)
}

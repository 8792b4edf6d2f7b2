package command

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/rules/hosts"
)

func addHostFlag(cmd *cobra.Command, names *[]string) {
	cmd.Flags().StringSliceVar(names, "host", nil,
		"mind only the host of this `name`, and make its refusals high: "+strings.Join(hosts.Names(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("host", cobra.FixedCompletions(hosts.Names(), cobra.ShellCompDirectiveNoFileComp))
}

type hostsFlags struct {
	target targetFlags
	names  []string
	asJSON bool
}

func (a *app) hostsCommand() *cobra.Command {
	var flags hostsFlags
	cmd := &cobra.Command{
		Use:   "hosts [SNAPSHOT] [flags] [-- COMMAND...]",
		Short: "Tell which applications and model APIs would refuse or mangle the tools; exit 1 on a refusal",
		Example: "  shakedown hosts -- node server.js\n" +
			"  shakedown hosts mcp.snapshot.json --host claude-code --host openai-api",
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			if len(own) == 0 || len(own) == 1 && !namesServer(cmd, args) {
				return nil
			}
			return errors.New("hosts takes one snapshot or one server; put the server's command after --")
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.hosts(cmd, args, &flags) },
	}
	flags.target.add(cmd, everydayTimeout)
	addHostFlag(cmd, &flags.names)
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print each problem, with all its places and sources, as JSON")
	return cmd
}

func (a *app) hosts(cmd *cobra.Command, args []string, flags *hostsFlags) error {
	selection, err := hosts.Select(flags.names)
	if err != nil {
		return err
	}
	s, command, err := a.snapshotOrServer(cmd, args, &flags.target)
	if err != nil {
		return err
	}
	table := render.NewHosts(s, selection, hosts.Guess(s.Tools, command))
	if flags.asJSON {
		err = a.printJSON(table)
	} else {
		err = a.print(table.Terminal(a.stdout))
	}
	if err == nil && table.Refused {
		return exitCode(exitFindings)
	}
	return err
}

// snapshotOrServer reads the snapshot in args, or else takes one and returns the server's command with it.
func (a *app) snapshotOrServer(cmd *cobra.Command, args []string,
	flags *targetFlags) (*snapshot.Snapshot, []string, error) {
	if own, _ := splitAtDash(cmd, args); len(own) == 1 {
		s, err := snapshot.Read(own[0])
		return s, nil, err
	}
	options, err := flags.options(a, cmd, args)
	if err != nil {
		return nil, nil, err
	}
	s, err := a.takeSnapshot(cmd.Context(), options, flags.revision)
	return s, options.Target.Command, err
}

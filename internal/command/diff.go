package command

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
)

type diffFlags struct {
	target           targetFlags
	asJSON, markdown bool
}

func (a *app) diffCommand() *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff OLD [NEW] [flags] [-- COMMAND...]",
		Short: "Tell what a new version breaks, with proof; exit 1 if it breaks anything",
		Example: "  shakedown diff mcp.snapshot.json -- node server.js\n" +
			"  shakedown diff old.json new.json --markdown",
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			if len(own) == 1 || len(own) == 2 && !namesServer(cmd, args) {
				return nil
			}
			return errors.New("diff takes a snapshot, and either a second one or a server: " +
				"shakedown diff OLD.json NEW.json, or shakedown diff OLD.json -- COMMAND")
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.diff(cmd, args, &flags) },
	}
	flags.target.add(cmd, everydayTimeout)
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the changes as JSON")
	cmd.Flags().BoolVar(&flags.markdown, "markdown", false, "print the changes as Markdown, for a pull request")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	return cmd
}

// namesServer says whether a server is named. Before the config is read, that is on the command line.
func namesServer(cmd *cobra.Command, args []string) bool {
	_, server := splitAtDash(cmd, args)
	flags := cmd.Flags()
	return len(server) > 0 || flags.Changed("url") || flags.Changed("mcp-config") || flags.Changed("server")
}

func (a *app) diff(cmd *cobra.Command, args []string, flags *diffFlags) error {
	old, err := snapshot.Read(args[0])
	if err != nil {
		return err
	}
	current, err := a.newerSnapshot(cmd, args, &flags.target, old)
	if err != nil {
		return err
	}
	changes := render.NewChanges(old, current)
	switch {
	case flags.asJSON:
		err = a.printJSON(changes)
	case flags.markdown:
		err = a.print(changes.Markdown())
	default:
		err = a.print(changes.Terminal(a.stdout))
	}
	if err == nil && changes.Breaking > 0 {
		return exitCode(exitFindings)
	}
	return err
}

func (a *app) newerSnapshot(cmd *cobra.Command, args []string, flags *targetFlags,
	old *snapshot.Snapshot) (*snapshot.Snapshot, error) {
	if own, _ := splitAtDash(cmd, args); len(own) == 2 {
		return snapshot.Read(own[1])
	}
	options, err := flags.options(a, cmd, args)
	if err != nil {
		return nil, err
	}
	if flags.revision != "" || !protocol.Known(old.Revision) {
		return a.takeSnapshot(cmd.Context(), options, flags.revision)
	}
	// What a server offers may depend on the revision, so like is compared with like.
	return a.takeSnapshot(cmd.Context(), options, old.Revision, "")
}

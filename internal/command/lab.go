package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
)

func (a *app) labCommand() *cobra.Command {
	var options lab.Options
	var port int
	var list bool
	cmd := &cobra.Command{
		Use:     "lab",
		Short:   "Serve a correct MCP server with switchable defects, on stdio or on a loopback port",
		Example: "  shakedown lab --list\n  shakedown run -- shakedown lab --defect null-arguments-crash\n  shakedown lab --port 3000",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list {
				var text strings.Builder
				for _, defect := range lab.Defects() {
					fmt.Fprintf(&text, "%-44s %s\n", defect.Name, defect.Rule)
				}
				return a.print(text.String())
			}
			server, err := lab.New(options)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("port") {
				return server.ServeStdio(cmd.Context(), a.stdin, a.stdout)
			}
			return server.ListenAndServe(cmd.Context(), port, func(url string) { a.notef("the lab listens at %s", url) })
		},
	}
	cmd.AddCommand(a.authLabCommands()...)
	cmd.Flags().StringSliceVar(&options.Defects, "defect", nil, "switch on the defect of this `name`")
	cmd.Flags().StringSliceVar(&options.Revisions, "spec", nil, "speak only this `revision` (default: all)")
	cmd.Flags().IntVar(&port, "port", 0, "serve HTTP on this loopback `port`; 0 picks a free one")
	cmd.Flags().BoolVar(&list, "list", false, "list the defects, and the rule that catches each")
	return cmd
}

func (a *app) demoCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use: "demo", Short: "Test a built-in server that has a few defects, to see what a report looks like",
		Example: "  shakedown demo", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return fmt.Errorf("cannot find this program, to start its lab server: %w", err)
			}
			options, err := flags.options(a, cmd, nil)
			if err != nil {
				return err
			}
			options.Target.Command = []string{self, "lab", "--defect", strings.Join(lab.DemoDefects, ",")}
			options.AllowTools = append(options.AllowTools, "*")
			options.Target.Upstream = cmp.Or(options.Target.Upstream, standin.Fake)
			err = a.runCampaign(cmd.Context(), &flags, options, a.printTerminal)
			if !errors.Is(err, exitCode(exitFindings)) {
				return err
			}
			a.notef("\nThe demo server has these defects on purpose. Now test your own: shakedown run --all-tools -- node server.js")
			return nil
		},
	}
	flags.add(cmd, rig.DefaultTimeout)
	return cmd
}

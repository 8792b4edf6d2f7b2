package command

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
)

func addFlawFlag(cmd *cobra.Command, flaws *[]string) {
	cmd.Flags().StringSliceVar(flaws, "vulnerable", nil, "switch on the lab's flaw of this `name`")
}

// authLabCommands are the subcommands of lab.
func (a *app) authLabCommands() []*cobra.Command {
	return []*cobra.Command{
		a.flawedLabCommand("auth", "Serve a server with two users and switchable authorization flaws", 8080,
			authlab.Flaws, authlab.New),
		a.flawedLabCommand("oauth", "Serve a protected server and its OAuth provider, with switchable flaws", 8090,
			slices.Sorted(maps.Keys(oauthlab.Flaws)),
			func(flaws []string) (http.Handler, error) { return oauthlab.New(flaws) }),
	}
}

func (a *app) flawedLabCommand(name, short string, port int, known []string,
	build func([]string) (http.Handler, error)) *cobra.Command {
	var flaws []string
	var list bool
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		Example: "  shakedown lab " + name + " --list\n  shakedown lab " + name + " --vulnerable " + known[0],
		RunE: func(cmd *cobra.Command, _ []string) error {
			if list {
				return a.print(strings.Join(known, "\n") + "\n")
			}
			handler, err := build(flaws)
			if err != nil {
				return err
			}
			return lab.Serve(cmd.Context(), handler, port, func(url string) { a.notef("the lab listens at %s", url) })
		},
	}
	addFlawFlag(cmd, &flaws)
	cmd.Flags().IntVar(&port, "port", port, "serve on this loopback `port`; 0 picks a free one")
	cmd.Flags().BoolVar(&list, "list", false, "list the flaws")
	return cmd
}

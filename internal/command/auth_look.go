package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// unreached ends connect, inspect and mutate, for which a failed connection is the result.
func (a *app) unreached(what string, o contract.Observation) error {
	a.notef("shakedown: %s: %v", what, cmp.Or(o.Err, errors.New(o.Detail)))
	return exitCode(exitFindings)
}

type connection struct {
	Name      string `json:"server_name"`
	Version   string `json:"server_version"`
	Revision  string `json:"protocol_version"`
	Transport string `json:"transport"`
}

func (c connection) String() string {
	return render.Inert(strings.Join([]string{strings.TrimSpace(c.Name + " " + c.Version), c.Transport, c.Revision}, " · ")) + "\n"
}

// withActors opens the URL in args for some actors, whose variables are checked first.
func (a *app) withActors(cmd *cobra.Command, args []string, flags *stageFlags, actors []*contract.Actor, tool string,
	use func(*contract.Stage, map[*contract.Actor]contract.Identity) error) error {
	identities, err := contract.Identities(actors, nil, a.secrets)
	if err != nil {
		return err
	}
	stage, err := flags.open(a, cmd, args, target.Spec{URL: args[0]}, tool)
	if err != nil {
		return err
	}
	defer stage.Close()
	if err := stage.Admit(identities); err != nil {
		return err
	}
	return use(stage, identities)
}

func (a *app) withVisit(cmd *cobra.Command, args []string, flags *stageFlags, actor *contract.Actor, use func(*contract.Visit, connection) error) error {
	return a.withActors(cmd, args, flags, []*contract.Actor{actor}, "", func(stage *contract.Stage, identities map[*contract.Actor]contract.Identity) error {
		v := stage.Visit(identities[actor])
		defer v.Close()
		if !v.Admitted() {
			return a.unreached("cannot connect as "+actor.Name, v.Observe(v.Opening, contract.Denial{}))
		}
		return use(v, connection{v.Server().Name, v.Server().Version, v.Revision(), stage.Transport.Name})
	})
}

func (a *app) authConnectCommand() *cobra.Command {
	var flags stageFlags
	cmd := &cobra.Command{
		Use: "connect URL", Short: "Open a connection without credentials", Args: takes("a URL"),
		Example: "  shakedown auth connect http://127.0.0.1:8080/mcp",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withVisit(cmd, args, &flags, &contract.Actor{Name: scenario.Anonymous}, func(_ *contract.Visit, c connection) error {
				return a.print(c.String())
			})
		},
	}
	flags.add(cmd)
	return cmd
}

func (a *app) authInspectCommand() *cobra.Command {
	var flags stageFlags
	var actor contract.Actor
	var asJSON bool
	cmd := &cobra.Command{
		Use: "inspect URL", Short: "List what one actor can see, and call nothing", Args: takes("a URL"),
		Example: "  shakedown auth inspect http://127.0.0.1:8080/mcp --actor alice --token-env ALICE_TOKEN",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch anonymous := actor.Kind == scenario.Anonymous; {
			case !slices.Contains(contract.ActorKinds, actor.Kind):
				return textfile.Unknown("--actor-kind", actor.Kind, contract.ActorKinds)
			case anonymous && actor.TokenEnv != "", !anonymous && actor.Name != "" && actor.TokenEnv == "":
				return errors.New("an --actor needs --token-env, unless its --actor-kind is anonymous")
			}
			actor.Name = cmp.Or(actor.Name, actor.TokenEnv, scenario.Anonymous)
			return a.withVisit(cmd, args, &flags, &actor, func(v *contract.Visit, c connection) error { return a.showInventory(v, c, asJSON) })
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&actor.Name, "actor", "", "the actor's `name`")
	cmd.Flags().StringVar(&actor.Kind, "actor-kind", "authenticated", "the actor's `kind`: anonymous, authenticated, invalid or expired")
	cmd.Flags().StringVar(&actor.TokenEnv, "token-env", "", "the `variable` that holds the actor's bearer token")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the inventory as JSON")
	return cmd
}

func (a *app) showInventory(v *contract.Visit, c connection, asJSON bool) error {
	capabilities, lists := v.Inventory()
	for _, kind := range contract.Kinds {
		if lists[kind].Outcome != contract.Allowed {
			return a.unreached("cannot list each "+kind, lists[kind])
		}
	}
	if asJSON {
		return a.printJSON(scenario.Object{"connection": c, "capabilities": capabilities})
	}
	text := c.String()
	for _, capability := range capabilities {
		text += render.Inert(strings.TrimRight(fmt.Sprintf("  %-17s  %s  %s", capability.Kind, capability.Name, capability.URI), " ")) + "\n"
	}
	return a.print(text)
}

func (a *app) authCompareCommand() *cobra.Command {
	var flags stageFlags
	var tool, arguments string
	var asJSON bool
	var actors []*contract.Actor
	cmd := &cobra.Command{
		Use: "compare URL --safe-tool NAME", Short: "Call one harmless tool with no token, and with a valid, an invalid and an expired one", Args: takes("a URL"),
		Example: `  shakedown auth compare http://127.0.0.1:8080/mcp --safe-tool safe_echo --arguments '{"message": "hello"}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			call, err := toolCall(tool, "--arguments", arguments)
			if err != nil {
				return err
			}
			return a.withActors(cmd, args, &flags, actors, tool, func(stage *contract.Stage, identities map[*contract.Actor]contract.Identity) error {
				var observations []evidence.Observation
				var text string
				for _, actor := range actors {
					o := stage.Try(identities[actor], call, contract.Denial{})
					if o.Err != nil {
						return o.Err
					}
					observations = append(observations, observation(&evidence.Identity{Name: actor.Name, Kind: actor.Kind}, o, &evidence.Session{Policy: "isolated"}))
					text += strings.TrimSpace(fmt.Sprintf("%-13s  %-21s  %s", actor.Name, o.Outcome, o.Detail)) + "\n"
				}
				if asJSON {
					return a.printJSON(observations)
				}
				return a.print(text)
			})
		},
	}
	flags.add(cmd)
	usual := map[string]string{"authenticated": "MCPRIFT_AUTH_TOKEN", "invalid": "MCPRIFT_INVALID_TOKEN", "expired": "MCPRIFT_EXPIRED_TOKEN"}
	for _, kind := range contract.ActorKinds {
		actor := &contract.Actor{Name: kind, Kind: kind}
		if actors = append(actors, actor); kind != scenario.Anonymous {
			cmd.Flags().StringVar(&actor.TokenEnv, kind+"-token-env", usual[kind], "the `variable` that holds the "+kind+" actor's token")
		}
	}
	cmd.Flags().StringVar(&tool, "safe-tool", "", "the `name` of a tool that does no harm, whoever calls it")
	cmd.Flags().StringVar(&arguments, "arguments", "{}", "the tool's arguments, as a `JSON` object")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the observations as JSON")
	_ = cmd.MarkFlagRequired("safe-tool")
	return cmd
}

func (a *app) authMutateCommand() *cobra.Command {
	var flags stageFlags
	var verdicts verdictFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use: "mutate URL KIND", Short: "Post one malformed request: " + strings.Join(contract.Mutations(), ", "), Args: takes("a URL", "a kind of mutation"),
		Example: "  shakedown auth mutate http://127.0.0.1:8080/mcp invalid-json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(contract.Mutations(), args[1]) {
				return textfile.Unknown("mutation", args[1], contract.Mutations())
			}
			return a.withActors(cmd, args, &flags, nil, "", func(stage *contract.Stage, _ map[*contract.Actor]contract.Identity) error {
				if err := verdicts.prepare(); err != nil {
					return err
				}
				seen, o := stage.Mutate(args[1])
				if seen == nil {
					return a.unreached("no response", o)
				}
				record := newRecord(stage)
				if record.Mutations = append(record.Mutations, *seen); asJSON {
					return errors.Join(a.printJSON(seen), verdicts.store(a, record))
				}
				return errors.Join(a.print(render.Inert(seen.String())+"\n"), verdicts.store(a, record))
			})
		},
	}
	flags.add(cmd)
	verdicts.addDir(cmd, evidence.DefaultDir)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the observation as JSON")
	return cmd
}

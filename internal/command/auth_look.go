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
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// unreached ends connect, inspect and mutate, for which a failed connection is the result.
func (a *app) unreached(what string, o access.Observation, cause error) error {
	a.notef("shakedown: %s: %v", what, cmp.Or(cause, errors.New(o.Detail)))
	return exitCode(exitFindings)
}

type connection struct {
	Name      string `json:"server_name"`
	Version   string `json:"server_version"`
	Revision  string `json:"protocol_version"`
	Transport string `json:"transport"`
}

func (c connection) String() string {
	server := strings.TrimSpace(c.Name + " " + c.Version)
	return render.Inert(server+" · "+c.Transport+" · "+c.Revision) + "\n"
}

// look opens the URL in args for some actors, and judges nothing.
func (a *app) look(cmd *cobra.Command, args []string, flags *stageFlags, s staging,
	use func(*contract.Stage) error) error {
	s.target.URL = args[0]
	_, err := flags.run(a, cmd, args, s, use)
	return err
}

// visit connects as an actor, who lists the capabilities of these kinds.
func (a *app) visit(stage *contract.Stage, actor string, kinds ...string) (script.Result, connection, error) {
	played := stage.Visit(actor, contract.List(actor, kinds...))
	trace := played.Trace
	opening := access.Observe(trace, access.Opening(trace, actor), access.Denial{})
	if opening.Exchange.Result() == nil {
		return played, connection{}, a.unreached("cannot connect as "+actor, opening, played.Err)
	}
	return played, connection{trace.Server.Name, trace.Server.Version, trace.Revision, trace.Transport}, nil
}

func (a *app) authConnectCommand() *cobra.Command {
	var flags stageFlags
	cmd := &cobra.Command{
		Use: "connect URL", Short: "Open a connection without credentials", Args: takes("a URL"),
		Example: "  shakedown auth connect http://127.0.0.1:8080/mcp",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.look(cmd, args, &flags, staging{}, func(stage *contract.Stage) error {
				_, c, err := a.visit(stage, scenario.Anonymous)
				if err != nil {
					return err
				}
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
			lacksToken := actor.Name != "" && actor.TokenEnv == ""
			switch anonymous := actor.Kind == scenario.Anonymous; {
			case !slices.Contains(contract.ActorKinds, actor.Kind):
				return textfile.Unknown("--actor-kind", actor.Kind, contract.ActorKinds)
			case anonymous && actor.TokenEnv != "", !anonymous && lacksToken:
				return errors.New("an --actor needs --token-env, unless its --actor-kind is anonymous")
			}
			actor.Name = cmp.Or(actor.Name, actor.TokenEnv, scenario.Anonymous)
			return a.look(cmd, args, &flags, staging{actors: []*contract.Actor{&actor}},
				func(stage *contract.Stage) error {
					return a.showInventory(stage, actor.Name, asJSON)
				})
		},
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&actor.Name, "actor", "", "the actor's `name`")
	cmd.Flags().StringVar(&actor.Kind, "actor-kind", "authenticated",
		"the actor's `kind`: anonymous, authenticated, invalid or expired")
	cmd.Flags().StringVar(&actor.TokenEnv, "token-env", "", "the `variable` that holds the actor's bearer token")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the inventory as JSON")
	return cmd
}

func (a *app) showInventory(stage *contract.Stage, actor string, asJSON bool) error {
	played, c, err := a.visit(stage, actor, contract.Kinds...)
	if err != nil {
		return err
	}
	capabilities, lists := contract.Inventory(played.Trace, actor)
	for _, kind := range contract.Kinds {
		if lists[kind].Outcome != access.Allowed {
			return a.unreached("cannot list each "+kind, lists[kind], played.Err)
		}
	}
	if asJSON {
		return a.printJSON(scenario.Object{"connection": c, "capabilities": capabilities})
	}
	text := c.String()
	for _, capability := range capabilities {
		text += render.Inert(strings.TrimRight(fmt.Sprintf("  %-17s  %s  %s", capability.Kind, capability.Name,
			capability.URI), " ")) + "\n"
	}
	return a.print(text)
}

func (a *app) authCompareCommand() *cobra.Command {
	var flags stageFlags
	var tool, arguments string
	var asJSON bool
	var actors []*contract.Actor
	cmd := &cobra.Command{
		Use: "compare URL --safe-tool NAME", Args: takes("a URL"),
		Short:   "Call one harmless tool with no token, and with a valid, an invalid and an expired one",
		Example: `  shakedown auth compare http://127.0.0.1:8080/mcp --safe-tool safe_echo --arguments '{"message": "hello"}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			call, err := toolCall(tool, "--arguments", arguments)
			if err != nil {
				return err
			}
			s := staging{actors: actors, tools: []string{tool}}
			return a.look(cmd, args, &flags, s, func(stage *contract.Stage) error {
				var observations []evidence.Observation
				var text string
				for _, actor := range actors {
					o, played := stage.Try(actor.Name, call)
					if played.Err != nil {
						return played.Err
					}
					observations = append(observations,
						evidence.NewObservation(actor, o, &evidence.Session{Policy: "isolated"}))
					text += strings.TrimSpace(fmt.Sprintf("%-13s  %-21s  %s", actor.Name, o.Outcome,
						o.Detail)) + "\n"
				}
				if asJSON {
					return a.printJSON(observations)
				}
				return a.print(text)
			})
		},
	}
	flags.add(cmd)
	usual := map[string]string{"authenticated": "MCPRIFT_AUTH_TOKEN", "invalid": "MCPRIFT_INVALID_TOKEN",
		"expired": "MCPRIFT_EXPIRED_TOKEN"}
	for _, kind := range contract.ActorKinds {
		actor := contract.NewActor(kind, kind, "")
		actors = append(actors, actor)
		if kind != scenario.Anonymous {
			cmd.Flags().StringVar(&actor.TokenEnv, kind+"-token-env", usual[kind],
				"the `variable` that holds the "+kind+" actor's token")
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
		Use: "mutate URL KIND", Short: "Post one malformed request: " + strings.Join(contract.Mutations, ", "),
		Args:    takes("a URL", "a kind of mutation"),
		Example: "  shakedown auth mutate http://127.0.0.1:8080/mcp invalid-json",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(contract.Mutations, args[1]) {
				return textfile.Unknown("mutation", args[1], contract.Mutations)
			}
			return a.look(cmd, args, &flags, staging{}, func(stage *contract.Stage) error {
				if err := verdicts.prepare(); err != nil {
					return err
				}
				played := stage.Mutate(args[1], rule.Label(access.LabelAttempt))
				o := access.Attempt(played.Trace, scenario.Anonymous, access.LabelAttempt, access.Denial{})
				seen := evidence.NewMutation(args[1], o.Exchange)
				if seen == nil {
					return a.unreached("no response", o, played.Err)
				}
				record := newRecord(stage)
				record.Mutations = append(record.Mutations, *seen)
				if asJSON {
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

package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/credential"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// contractRun is one playing of some cases of a contract.
type contractRun struct {
	stage    stageFlags
	verdicts verdictFlags
	findings findingFlags
	ids      []string
	// acknowledged is the user's leave to call the contract's tools.
	acknowledged bool
	// asSuite stores the results where MCPRift keeps those of its built-in cases.
	asSuite bool
	// getenv replaces the environment as the source of credentials.
	getenv func(string) string
}

func (r *contractRun) addAcknowledgment(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&r.acknowledged, "acknowledge-safe-actions", false,
		"allow the tool calls that the contract declares safe")
}

func (a *app) playContract(cmd *cobra.Command, args []string, r *contractRun, c *contract.Contract) error {
	cases, err := c.Select(r.ids)
	if err != nil {
		return err
	}
	tools, justifications := contract.Tools(cases)
	s := staging{target: c.Target, actors: c.Actors, tools: tools, rules: []string{access.CaseFailed.ID},
		getenv: r.getenv}
	_, err = credential.Identities(s.cast(), r.getenv, a.secrets)
	if len(tools) > 0 && !r.acknowledged {
		err = errors.Join(err,
			fmt.Errorf("the contract calls %s; if that is as safe as it says, pass --acknowledge-safe-actions",
				strings.Join(slices.Compact(slices.Sorted(slices.Values(tools))), ", ")))
	}
	if err := errors.Join(err, r.findings.prepare(len(r.ids) > 0)); err != nil {
		return err
	}
	r.stage.revision = cmp.Or(r.stage.revision, c.Revision)
	var played []contract.Played
	var record *evidence.Record
	var spec target.Spec
	found, err := r.stage.run(a, cmd, args, s, func(stage *contract.Stage) error {
		if err := r.verdicts.prepare(); err != nil {
			return err
		}
		for _, each := range cases {
			played = append(played, c.Play(stage, each))
		}
		record, spec = newRecord(stage), stage.Rig().Target
		return nil
	})
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(played, func(p contract.Played) bool {
		return p.Status == access.Error && p.Err != nil
	}); at >= 0 {
		a.notef("shakedown: %v", played[at].Err)
	}
	baselineErr := r.findings.settle(a, found, spec, played)
	record.Safety.Acknowledged = r.acknowledged && len(tools) > 0
	record.Safety.Justifications = append(record.Safety.Justifications, justifications...)
	for _, p := range played {
		if r.asSuite {
			record.AddSuiteCase(p)
		} else {
			record.AddCase(p, c.Path)
		}
	}
	return cmp.Or(baselineErr, r.verdicts.conclude(a, record))
}

func (a *app) readContract(path string) (*contract.Contract, error) {
	c, err := contract.Read(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range c.Warnings() {
		a.notef("warning: %s", warning)
	}
	return c, nil
}

func (a *app) authValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "validate FILE", Short: "Check a contract, without credentials or a server", Args: takes("a contract"),
		Example: "  shakedown auth validate contract.yaml",
		RunE: func(_ *cobra.Command, args []string) error {
			c, err := a.readContract(args[0])
			if err != nil {
				return err
			}
			return a.print(fmt.Sprintf("%s is valid: %s, %s\n", args[0], render.Count(len(c.Actors), "actor"),
				render.Count(len(c.Cases), "case")))
		},
	}
}

func (a *app) authRunCommand() *cobra.Command {
	var r contractRun
	cmd := &cobra.Command{
		Use: "run FILE [flags] [-- COMMAND...]", Short: "Play a contract against its server", Args: takes("a contract"),
		Example: "  shakedown auth run contract.yaml --acknowledge-safe-actions\n  shakedown auth run " +
			"contract.json --format sarif -- node server.js",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.readContract(args[0])
			if err != nil {
				return err
			}
			return a.playContract(cmd, args, &r, c)
		},
	}
	r.stage.add(cmd, "url", "cwd", "deny-tool")
	r.findings.add(cmd)
	r.verdicts.add(cmd)
	r.addAcknowledgment(cmd)
	cmd.Flags().StringArrayVar(&r.ids, "case", nil, "play only the case with this `id`")
	return cmd
}

// playLabCases plays the lab's contract, whose one tool call is part of the command's definition.
func (a *app) playLabCases(cmd *cobra.Command, args []string, r *contractRun, url string) error {
	c, err := contract.Lab()
	if err != nil {
		return err
	}
	c.Target.URL, r.acknowledged = url, true
	if r.asSuite {
		c.Cases = slices.DeleteFunc(c.Cases, func(each *contract.Case) bool {
			return each.Action.Kind != contract.ToolCall && each.Action.Kind != contract.ResourceRead
		})
	}
	return a.playContract(cmd, args, r, c)
}

func (a *app) authTestCommand() *cobra.Command {
	r := contractRun{asSuite: true}
	cmd := &cobra.Command{
		Use: "test URL", Short: "Play the built-in access and session cases against the auth lab", Args: takes("a URL"),
		Example: "  shakedown auth test http://127.0.0.1:8080/mcp --case MCPRIFT-BOUNDARY-002",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.playLabCases(cmd, args, &r, args[0]) },
	}
	r.stage.add(cmd)
	r.verdicts.add(cmd)
	cmd.Flags().StringArrayVar(&r.ids, "case", nil, "play only the case with this `id`")
	return cmd
}

func (a *app) authSessionTestCommand() *cobra.Command {
	r := contractRun{asSuite: true, ids: []string{contract.LabPrefix + "SESSION-001"}}
	cmd := &cobra.Command{
		Use: "session-test URL", Short: "Check that Bob gains nothing from Alice's session on the auth lab",
		Args:    takes("a URL"),
		Example: "  shakedown auth session-test http://127.0.0.1:8080/mcp",
		RunE:    func(cmd *cobra.Command, args []string) error { return a.playLabCases(cmd, args, &r, args[0]) },
	}
	r.stage.add(cmd)
	r.verdicts.add(cmd)
	return cmd
}

func (a *app) authReplayCommand() *cobra.Command {
	var r contractRun
	var path string
	cmd := &cobra.Command{
		Use: "replay URL EVIDENCE --case ID", Short: "Play a case of an earlier run again",
		Args: takes("a URL", "an evidence file"),
		Example: "  shakedown auth replay http://127.0.0.1:8080/mcp mcprift-evidence/mcprift-RUN.json " +
			"--case MCPRIFT-AUTH-001",
		RunE: func(cmd *cobra.Command, args []string) error {
			record, err := evidence.Read(args[1])
			if err != nil {
				return err
			}
			for _, id := range r.ids {
				if !slices.ContainsFunc(record.Verdicts(), func(result evidence.Result) bool {
					return result.CaseID == id
				}) {
					return fmt.Errorf("%s has no case %q; `shakedown auth report` lists its cases", args[1], id)
				}
				if path == "" && !strings.HasPrefix(id, contract.LabPrefix) {
					return fmt.Errorf("evidence holds no arguments, so %s needs its contract; pass --contract FILE", id)
				}
			}
			if path == "" {
				r.asSuite = len(record.Results) > 0
				return a.playLabCases(cmd, args, &r, args[0])
			}
			c, err := contract.Read(path)
			if err != nil {
				return err
			}
			r.stage.Target.URL = args[0]
			return a.playContract(cmd, args, &r, c)
		},
	}
	r.stage.add(cmd)
	r.verdicts.add(cmd)
	r.addAcknowledgment(cmd)
	cmd.Flags().StringArrayVar(&r.ids, "case", nil, "the `id` of the case")
	cmd.Flags().StringVar(&path, "contract", "", "the `file` that the case is in, unless it is a built-in one")
	_ = cmd.MarkFlagRequired("case")
	return cmd
}

func (a *app) authDemoCommand() *cobra.Command {
	r := contractRun{getenv: func(name string) string { return authlab.Tokens[name] }}
	var flaws []string
	cmd := &cobra.Command{
		Use: "demo", Short: "Play the lab's contract against a built-in auth lab", Args: cobra.NoArgs,
		Example: "  shakedown auth demo\n  shakedown auth demo --vulnerable cross-user-resource",
		RunE: func(cmd *cobra.Command, _ []string) error {
			handler, err := authlab.New(flaws)
			if err != nil {
				return err
			}
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			ready, failed := make(chan string, 1), make(chan error, 1)
			go func() { failed <- lab.Serve(ctx, handler, 0, func(url string) { ready <- url }) }()
			select {
			case url := <-ready:
				return a.playLabCases(cmd, nil, &r, url)
			case err := <-failed:
				return err
			}
		},
	}
	r.verdicts.addFormat(cmd)
	r.verdicts.addDir(cmd, "")
	addFlawFlag(cmd, &flaws)
	return cmd
}

package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const authTimeout = 10 * time.Second

func (a *app) authCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "auth",
		Short: "Test who may call, read and see what: authorization contracts and OAuth",
		Long: "Test who may call, read and see what.\n\nExit codes: 0 all passed, 1 a case failed, 2 bad usage " +
			"or a case without a verdict.",
		Example: "  shakedown auth demo\n  shakedown auth run contract.yaml\n  shakedown auth oauth-test " +
			"http://127.0.0.1:3000/mcp",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	authVersion := a.versionCommand()
	authVersion.Example = "  shakedown auth version"
	cmd.AddCommand(a.authInitCommand(), a.authValidateCommand(), a.authRunCommand(), a.authDemoCommand(),
		a.authConnectCommand(),
		a.authInspectCommand(), a.authCompareCommand(), a.authTestCommand(), a.authSessionTestCommand(),
		a.authOAuthCommand(),
		a.authMutateCommand(), a.authReportCommand(), a.authReplayCommand(), authVersion)
	for _, sub := range cmd.Commands() {
		run := sub.RunE
		sub.RunE = func(cmd *cobra.Command, args []string) error {
			err := run(cmd, args)
			if errors.As(err, new(*target.UnavailableError)) {
				return errors.New(err.Error()) // these commands have no exit code of their own for that
			}
			return err
		}
	}
	return cmd
}

// takes is the Args of a command with these arguments before --.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if own, _ := splitAtDash(cmd, args); len(own) != len(names) {
			return fmt.Errorf("%s takes %s, as in:\n%s", cmd.CommandPath(), strings.Join(names, " and "), cmd.Example)
		}
		return nil
	}
}

// stageFlags say how the auth commands reach a server. Credentials come from the actors, and permissions from the
// cases.
type stageFlags struct{ targetFlags }

func (f *stageFlags) add(cmd *cobra.Command, more ...string) {
	var all cobra.Command
	f.targetFlags.add(&all, authTimeout)
	for _, name := range append(more, "spec", "transport", "header", "ca-cert", "allow-non-loopback", "timeout",
		"rate", "env", "inherit-env", "startup-timeout") {
		cmd.Flags().AddFlag(all.Flags().Lookup(name))
	}
}

// staging is what an auth command brings to its stage.
type staging struct {
	// target yields to the flags.
	target target.Spec
	actors []*contract.Actor
	// tools may be called.
	tools []string
	// rules are globs of those that judge the cases.
	rules []string
	// asSeen leaves findings unconfirmed.
	asSeen bool
	// getenv replaces the environment as the source of credentials.
	getenv func(string) string
}

// cast returns the actors, among whom there is always one for requests without credentials.
func (s staging) cast() (actors []target.Actor) {
	for _, each := range s.actors {
		actors = append(actors, each.Actor)
	}
	if !slices.ContainsFunc(actors, func(each target.Actor) bool { return each.Name == scenario.Anonymous }) {
		actors = append(actors, target.Actor{Name: scenario.Anonymous})
	}
	return actors
}

// run has a campaign play the cases that a command chooses.
func (f *stageFlags) run(a *app, cmd *cobra.Command, args []string, s staging,
	use func(*contract.Stage) error) (*report.Report, error) {
	reach, err := f.options(a, cmd, args)
	if err != nil {
		return nil, err
	}
	spec := &reach.Target
	if !spec.Started() && spec.URL == "" {
		spec.Command, spec.Dir = s.target.Command, cmp.Or(spec.Dir, s.target.Dir)
	}
	spec.URL, spec.Transport = cmp.Or(spec.URL, s.target.URL), cmp.Or(spec.Transport, s.target.Transport)
	spec.Actors, reach.AllowTools, reach.Getenv = s.cast(), s.tools, s.getenv
	reach.NoRetry = true // a 429 is an outcome here
	for _, line := range spec.Headers {
		if name, _, _ := strings.Cut(line, ":"); strings.EqualFold(strings.TrimSpace(name), "Authorization") {
			return nil, errors.New("--header Authorization would go with every actor, anonymous ones too; give " +
				"each actor its own token")
		}
	}
	if err := rig.CheckTransport(spec.Transport, f.revision); err != nil {
		return nil, err
	}
	options := campaign.Options{Options: reach, OnlyRules: s.rules, AsSeen: s.asSeen}
	if s.rules != nil {
		options.Rules = a.rules
	}
	return campaign.RunScript(cmd.Context(), options, func(played script.Stage) error {
		stage, err := contract.NewStage(played, f.revision)
		if err != nil {
			return err
		}
		return use(stage)
	})
}

// verdictFlags say where the results of an auth command go.
type verdictFlags struct{ format, dir string }

func (f *verdictFlags) addFormat(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.format, "format", evidence.Formats[0],
		"print the results in this `format`: terminal, json or sarif")
}

func (f *verdictFlags) addDir(cmd *cobra.Command, dir string) {
	cmd.Flags().StringVar(&f.dir, "evidence-dir", dir, "keep the run's evidence in this `folder`")
}

func (f *verdictFlags) add(cmd *cobra.Command) {
	f.addFormat(cmd)
	f.addDir(cmd, evidence.DefaultDir)
}

// prepare finds what would make the results be lost, before anything is sent.
func (f *verdictFlags) prepare() error {
	if f.format != "" && !slices.Contains(evidence.Formats, f.format) {
		return textfile.Unknown("format", f.format, evidence.Formats)
	}
	if f.dir == "" {
		return nil
	}
	return evidence.Prepare(f.dir)
}

func (f *verdictFlags) store(a *app, record *evidence.Record) error {
	if f.dir == "" {
		return nil
	}
	path, err := record.Write(f.dir, a.secrets)
	if err == nil {
		a.notef("evidence: %s", path)
	}
	return err
}

func (f *verdictFlags) show(a *app, record *evidence.Record) error {
	text, err := record.Render(f.format)
	if err != nil {
		return err
	}
	return a.print(text)
}

// conclude shows and stores a record, and turns it into an exit code, in which an error beats a failure.
func (f *verdictFlags) conclude(a *app, record *evidence.Record) error {
	err := errors.Join(f.show(a, record), f.store(a, record))
	switch {
	case err != nil:
		return err
	case record.Count(access.Error) > 0:
		return exitCode(exitUsage)
	case record.Count(access.Fail) > 0:
		return exitCode(exitFindings)
	}
	return nil
}

func newRecord(stage *contract.Stage) *evidence.Record {
	r := stage.Rig()
	return evidence.New(r.Secrets.Redact(cmp.Or(r.Target.URL, r.Target.String())), r.Transport.Name)
}

// toolCall builds the call of a tool that the user named as safe, with arguments from a flag.
func toolCall(tool, flag, arguments string) (contract.Action, error) {
	value, _ := jsonvalue.Parse([]byte(arguments))
	if jsonvalue.Object(value) == nil {
		return contract.Action{}, fmt.Errorf(`%s is not a JSON object; write it like '{"message": "hello"}'`, flag)
	}
	return contract.Action{Kind: contract.ToolCall, Target: tool, Arguments: jsonvalue.Object(value)}, nil
}

func (a *app) authReportCommand() *cobra.Command {
	var flags verdictFlags
	cmd := &cobra.Command{
		Use: "report EVIDENCE", Short: "Render a stored evidence file", Args: takes("an evidence file"),
		Example: "  shakedown auth report mcprift-evidence/mcprift-RUN.json --format sarif",
		RunE: func(_ *cobra.Command, args []string) error {
			record, err := evidence.Read(args[0])
			if err := cmp.Or(flags.prepare(), err); err != nil {
				return err
			}
			return flags.show(a, record)
		},
	}
	flags.addFormat(cmd)
	return cmd
}

package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// replayFlags are those of the commands that play a reproducer.
type replayFlags struct {
	target targetFlags
	trust  bool
	out    string
}

func (f *replayFlags) add(cmd *cobra.Command, out string) {
	f.target.add(cmd, rig.DefaultTimeout)
	cmd.Flags().BoolVar(&f.trust, "trust", false, "run the reproducer's command, though the file was not written for you on this machine")
	cmd.Flags().StringVar(&f.out, "out", "", out)
}

func oneReproducer(cmd *cobra.Command, args []string) error {
	if own, _ := splitAtDash(cmd, args); len(own) != 1 {
		return fmt.Errorf("%s takes one reproducer, such as .shakedown/reports/reproducers/ID.repro.json", cmd.Name())
	}
	return nil
}

// replaying is a reproducer that has been played once.
type replaying struct {
	file     *reproducer.File
	rig      *rig.Rig
	player   *player.Player
	judge    *judge.Judge
	server   *scenario.Server
	trace    *scenario.Trace
	findings []*rule.Finding
}

// withReplay plays the reproducer in args, and hands over the result while the target is still at hand.
func (a *app) withReplay(cmd *cobra.Command, args []string, flags *replayFlags, use func(*replaying) error) error {
	file, err := reproducer.Read(args[0])
	if err != nil {
		return err
	}
	options, err := flags.target.options(a, cmd, args)
	if err != nil {
		return err
	}
	return a.replay(cmd.Context(), file, options, flags.trust, use)
}

func (a *app) replay(ctx context.Context, file *reproducer.File, options rig.Options, trust bool, use func(*replaying) error) (err error) {
	given := options.Target.Actors
	if !options.Target.Started() && options.Target.URL == "" {
		err = a.useRecordedTarget(&options, file, trust)
	}
	if err := cmp.Or(err, useRecordedActors(&options.Target, given, file, trust)); err != nil {
		return err
	}
	inheritWorld(&options.Target, file.Target, trust || file.Trusted())
	if file.Finding != nil {
		at := slices.IndexFunc(a.rules, func(r *rule.Rule) bool { return slices.Contains(r.Names(), file.Finding.RuleID) })
		if at < 0 {
			return fmt.Errorf("the rule %s is not registered, so nothing could show that its finding is gone; pass the --plugin, or use the binary, that reported it", file.Finding.RuleID)
		}
		file.Finding.RuleID = a.rules[at].ID // it may have been an alias
	}
	r := &replaying{file: file, judge: judge.New(a.rules, nil)}
	if r.rig, err = rig.Open(options); err != nil {
		return err
	}
	defer r.rig.Close()
	r.player = r.rig.Player(ctx)
	defer r.player.Stop()
	// The guard needs the tools' hints, and the rules their schemas.
	var refusal error
	r.server, err = r.rig.Describe(r.player, file.Revision)
	if errors.As(err, new(*rig.ChallengedError)) && r.outsideRule(a.rules) != nil {
		r.server, refusal = &scenario.Server{Revision: file.Revision}, err
	} else if err != nil {
		return r.rig.Explain(r.player, err)
	}
	for range plays(file, a.rules) {
		if r.trace, err = r.player.Play(file.Scenario, r.server); err != nil {
			return err
		}
		r.findings = r.judge.Check(r.trace)
		if r.shown() != nil {
			break
		}
	}
	if refusal != nil && !r.judge.Saw(r.outsideRule(a.rules), file.Revision) {
		return refusal // without credentials, nothing shows that the finding is gone
	}
	return use(r)
}

// plays is how often a reproducer is played before its finding counts as gone.
func plays(file *reproducer.File, rules []*rule.Rule) int {
	for _, each := range rules {
		if file.Finding != nil && each.ID == file.Finding.RuleID && each.Is(rule.Race) {
			return triage.RaceReplays
		}
	}
	return 1
}

// outsideRule returns the finding's rule if that can be checked without a handshake.
func (r *replaying) outsideRule(rules []*rule.Rule) *rule.Rule {
	for _, each := range rules {
		if r.file.Finding != nil && each.ID == r.file.Finding.RuleID && each.Is(rule.BeforeLogin) {
			return each
		}
	}
	return nil
}

// useRecordedActors takes those that are not given from the file. They name variables to send, so they need trust.
func useRecordedActors(spec *target.Spec, given []target.Actor, file *reproducer.File, trust bool) error {
	if len(file.Target.Actors) == 0 {
		spec.Actors = given
		return nil
	}
	spec.Actors = nil
	for _, actor := range file.Target.Actors {
		if at := slices.IndexFunc(given, func(other target.Actor) bool { return other.Name == actor.Name }); at >= 0 {
			spec.Actors = append(spec.Actors, given[at])
			continue
		}
		if !actor.Anonymous() && !trust && !file.Trusted() {
			return errors.New("this reproducer was not written for you on this machine; " +
				"give its actors with --actor, or pass --trust to send the variables that they name")
		}
		spec.Actors = append(spec.Actors, actor)
	}
	return nil
}

func (a *app) useRecordedTarget(options *rig.Options, file *reproducer.File, trust bool) error {
	if !file.Target.Named() {
		return errors.New("this reproducer names no server; put your server's command after --, or pass --url")
	}
	recorded, missing, err := a.recordedTarget(file, trust)
	if err != nil {
		return err
	}
	given := options.Target
	a.notef("target: %s", recorded)
	if recorded.Reset != "" {
		a.notef("reset: %s", recorded.Reset)
	}
	if trusted := trust || file.Trusted(); trusted {
		options.AllowTools = append(options.AllowTools, file.Target.AllowTools...)
	} else if recorded.Started() || recorded.Reset != "" || len(recorded.Headers) > 0 {
		return errors.New("this reproducer was not written for you on this machine; pass --trust to use the target above, or name your own after --")
	}
	maps.Copy(recorded.Env, given.Env)
	options.Target = target.Spec{Command: recorded.Command, URL: recorded.URL, Env: recorded.Env,
		Transport: cmp.Or(given.Transport, recorded.Transport), Dir: cmp.Or(given.Dir, recorded.Dir), Reset: cmp.Or(given.Reset, recorded.Reset),
		InheritEnv: given.InheritEnv || recorded.InheritEnv, Headers: recorded.Headers,
		ClientConfig: recorded.ClientConfig, ClientServer: recorded.ClientServer}
	options.Target.AllTools, options.Target.Upstream, options.Target.State = given.AllTools, given.Upstream, given.State
	options.Target.Pins, options.Target.PassPorts = given.Pins, given.PassPorts
	options.Target.Sandbox, options.Target.SandboxWrite = given.Sandbox || recorded.Sandbox, given.SandboxWrite
	if !given.Sandbox { // who asks for a sandbox also says what it may write
		options.Target.SandboxWrite = append(given.SandboxWrite, recorded.SandboxWrite...)
	}
	if len(given.Headers) > 0 {
		options.Target.Headers = given.Headers
	}
	missing = slices.DeleteFunc(missing, func(flag string) bool {
		name := strings.TrimPrefix(flag, "--env ")
		_, set := given.Env[name]
		hasHeaders := len(given.Headers) > 0 || options.Credentials.Given()
		return set || strings.HasPrefix(flag, "--header ") && hasHeaders
	})
	if len(missing) > 0 {
		return fmt.Errorf("the run gave the server values that a reproducer does not store; pass them again: %s", strings.Join(missing, ", "))
	}
	return nil
}

// shown returns the finding that the reproducer is about, if it recurred. For a file that names
// none, that is the worst finding that is more than information.
func (r *replaying) shown() *rule.Finding {
	var worst *rule.Finding
	for _, f := range r.findings {
		// The stored cause has lost its secrets and ports, which the id has not.
		if r.file.Finding != nil && (f.ID == r.file.Finding.ID || triage.SameDefect(f, r.file.Finding.Finding())) {
			return f
		}
		worse := worst == nil || !worst.Severity.AtLeast(f.Severity)
		if r.file.Finding == nil && f.Severity != rule.Info && worse {
			worst = f
		}
	}
	return worst
}

func (a *app) replayCommand() *cobra.Command {
	var flags replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE [flags] [-- COMMAND...]",
		Short: "Play a reproducer; exit 1 if its finding recurs, and 0 if it is gone",
		Example: "  shakedown replay .shakedown/reports/reproducers/9c41e07a52d3.repro.json\n" +
			"  shakedown replay crash.repro.json -- node fixed-server.js",
		Args: oneReproducer,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withReplay(cmd, args, &flags, func(r *replaying) error { return a.showReplay(r, flags.out) })
		},
	}
	flags.add(cmd, "write the trace to this `file`, not to stdout")
	return cmd
}

func (a *app) showReplay(r *replaying, out string) error {
	shown := r.shown()
	for _, f := range r.findings {
		judge.Steady(f, r.rig.Scratch.Vars, a.secrets)
	}
	data, err := jsonvalue.Indent(render.Replay{FormatVersion: scenario.FormatVersion, ScenarioID: r.file.Scenario.ID,
		Revision: r.trace.Revision, Transport: r.trace.Transport, Recurred: shown != nil, Findings: append([]*rule.Finding{}, r.findings...),
		Events: render.ReplayEvents(r.trace, r.player.Stderr(), a.secrets.Redact)})
	if err == nil && out != "" {
		err = atomicfile.Write(out, []byte(a.secrets.Redact(string(data))), 0o644)
	} else if err == nil {
		err = a.print(string(data))
	}
	switch {
	case err != nil:
		return err
	case shown != nil:
		a.notef("recurred: %s (%s)\n  %s\n  ← %s", render.Inert(shown.Title), shown.RuleID, render.Inert(shown.Message), render.Inert(shown.Evidence))
		return exitCode(exitFindings)
	}
	return a.notRecurred(r)
}

package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/source/fuzz"
	"github.com/mcp-shakedown/shakedown/report"
)

// mcp-fuzzer's defaults.
const (
	fuzzTimeout        = 30 * time.Second
	defaultRuns        = 10
	defaultRunsPerType = 5
	// exactDuration is the time limit of a run that was asked for exact numbers, which should all be played.
	exactDuration = 24 * time.Hour
)

var (
	fuzzModes = map[string]fuzz.Mode{"all": fuzz.All, "both": fuzz.All, "tools": fuzz.Tools, "protocol": fuzz.Protocol,
		"resources": fuzz.Resources, "prompts": fuzz.Prompts}
	fuzzPhases = map[string]extend.Phase{"both": "", "realistic": extend.Realistic, "aggressive": extend.Aggressive}
)

type fuzzFlags struct {
	runFlags
	fuzzer                    fuzzerFlags
	mode, phase, protocolType string
	tools                     []string
	runs, runsPerType         int
	verbose                   bool
}

func (a *app) fuzzCommand() *cobra.Command {
	var flags fuzzFlags
	cmd := &cobra.Command{
		Use:   "fuzz [flags] [-- COMMAND...]",
		Short: "Fuzz a server's tools and protocol messages, and count what came of each",
		Example: "  shakedown fuzz -- node server.js\n  shakedown fuzz --mode tools --phase aggressive --runs 50 -- python server.py\n" +
			"  shakedown fuzz --mode protocol --protocol http --endpoint http://127.0.0.1:3000/mcp --runs-per-type 10",
		Args: onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error { return a.fuzz(cmd, args, &flags) },
	}
	flags.add(cmd, fuzzTimeout)
	flags.fuzzer.add(cmd)
	set := cmd.Flags()
	set.StringVar(&flags.mode, "mode", "all", "`what` to fuzz: tools, protocol, resources, prompts or all")
	set.StringVar(&flags.phase, "phase", "both", "the `kind` of input: realistic, aggressive or both")
	set.StringArrayVar(&flags.tools, "tool", nil, "fuzz only allowed tools that match this `glob`")
	set.StringVar(&flags.protocolType, "protocol-type", "", "fuzz only the message of this `name`, such as ReadResourceRequest")
	set.IntVar(&flags.runs, "runs", defaultRuns, "in place of a budget, play this `number` of cases for each tool and phase")
	set.IntVar(&flags.runsPerType, "runs-per-type", defaultRunsPerType, "in place of a budget, play this `number` of cases for each protocol type and phase")
	set.BoolVar(&flags.verbose, "verbose", false, "show longer examples, and the end of the server's stderr")
	return cmd
}

func (a *app) fuzz(cmd *cobra.Command, args []string, flags *fuzzFlags) error {
	if err := flags.fuzzer.translate(a, cmd, args, flags); err != nil {
		return err
	}
	selection, err := flags.selection(cmd)
	if err != nil {
		return err
	}
	options, err := flags.options(a, cmd, args)
	if err != nil {
		return err
	}
	options.Probes, options.ToolSelected, flags.narrow = false, selection.WantsTool, selection.Apply
	if selection.Runs > 0 {
		options.Exhaustive, options.OneRevision, options.Cases = true, true, 0
		if flags.durationMs == 0 {
			options.Duration = exactDuration
		}
	}
	flags.failIfNoTools = flags.failIfNoTools || selection.Mode == fuzz.Tools
	return a.runCampaign(cmd.Context(), &flags.runFlags, options, func(r *report.Report) error {
		if flags.verbose && r.ServerLog != "" {
			a.notef("The server's stderr ended with:\n%s", strings.TrimSpace(r.ServerLog))
		}
		return errors.Join(render.Fuzzing(a.stdout, r, flags.verbose), unmatched(selection, options, r))
	})
}

// selection reads which cases the flags ask for.
func (f *fuzzFlags) selection(cmd *cobra.Command) (s fuzz.Selection, err error) {
	mode, knownMode := fuzzModes[strings.ToLower(f.mode)]
	phase, knownPhase := fuzzPhases[strings.ToLower(f.phase)]
	sendsTypes := mode == fuzz.All || mode == fuzz.Protocol
	switch {
	case !knownMode:
		return s, fmt.Errorf("unknown --mode %q; use tools, protocol, resources, prompts or all", f.mode)
	case !knownPhase:
		return s, fmt.Errorf("unknown --phase %q; use realistic, aggressive or both", f.phase)
	case min(f.runs, f.runsPerType) < 1 || max(f.runs, f.runsPerType) > 1e9:
		return s, errors.New("--runs and --runs-per-type take a number from 1 to a billion")
	case f.protocolType != "" && (f.tools != nil || !sendsTypes):
		return s, errors.New("--protocol-type goes with --mode protocol, and not with --tool")
	case f.tools != nil && mode != fuzz.All && mode != fuzz.Tools:
		return s, errors.New("--tool goes with --mode tools")
	}
	s = fuzz.Selection{Mode: mode, Phase: phase, Tools: f.tools}
	if f.tools != nil {
		s.Mode = fuzz.Tools
	} else if f.protocolType != "" {
		s.Mode = fuzz.Protocol
		s.Type, err = fuzz.FindType(f.protocolType)
	}
	given := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	// mcp-fuzzer has no budgets, so its command lines get its numbers.
	if given("runs", "runs-per-type") || given("endpoint", "protocol-type") && !given("profile", "cases") {
		s.Runs, s.RunsPerType = f.runs, f.runsPerType
	}
	return s, err
}

// unmatched says so if the flags selected something that the server does not have.
func unmatched(s fuzz.Selection, options campaign.Options, r *report.Report) error {
	var names []string
	for _, tool := range r.Server.Tools {
		name, _ := tool["name"].(string)
		names = append(names, name)
	}
	switch {
	case r.BrokenOff():
	case s.Tools != nil && !slices.ContainsFunc(names, options.ToolSelected):
		return fmt.Errorf("no tool matches --tool %s; the server has %s", strings.Join(s.Tools, ", "), cmp.Or(strings.Join(names, ", "), "none"))
	case s.Type != "" && len(r.Types) == 0:
		return fmt.Errorf("revision %s has no %s; choose another with --spec", strings.Join(r.Revisions, ", "), s.Type)
	}
	return nil
}

package command

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
)

type testFlags struct {
	script                  scriptFlags
	paths, globs            []string
	fixture                 string
	reportDir, junit, sarif string
	update, watch, schema   bool
	// serverNamed is true if the command line names a server, which then replaces those of the files.
	serverNamed bool
}

func addTestsFlag(cmd *cobra.Command, paths *[]string, use string) {
	cmd.Flags().StringArrayVar(paths, "tests", nil,
		use+" the written tests in this `folder` or file (default: "+written.DefaultDir+")")
}

func (a *app) testCommand() *cobra.Command {
	var flags testFlags
	cmd := &cobra.Command{
		Use:   "test [FILE...] [flags] [-- COMMAND...]",
		Short: "Run your own tests, from YAML files of ours or of mcp-assert",
		Example: "  shakedown test -- node server.js\n  shakedown test --run 'search*' --watch -- node server.js\n" +
			"  shakedown test evals --fixture evals/fixtures",
		Args: func(cmd *cobra.Command, args []string) error {
			flags.serverNamed = namesServer(cmd, args)
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.test(cmd, args, &flags) },
	}
	flags.script.add(cmd, everydayTimeout)
	addTestsFlag(cmd, &flags.paths, "with no FILE, run")
	set := cmd.Flags()
	set.StringArrayVar(&flags.globs, "run", nil, "run only the tests whose name or file matches this `glob`")
	set.BoolVar(&flags.update, "update", false, "store the answer of each step that has an answer key, where it differs")
	set.BoolVar(&flags.watch, "watch", false, "run again whenever a test or the server's code changes")
	set.StringVar(&flags.fixture, "fixture", "", "give each test a fresh copy of this `folder`, as {{fixture}}")
	set.StringVar(&flags.reportDir, "report-dir", store.DefaultDir,
		"write reports, JUnit and SARIF among them, to this `folder`")
	set.StringVar(&flags.junit, "junit", "", "also write JUnit XML to this `file`")
	set.StringVar(&flags.sarif, "sarif", "", "also write SARIF to this `file`")
	set.BoolVar(&flags.schema, "schema", false, "print the JSON Schema of a test file, for an editor, and do nothing else")
	return cmd
}

func (a *app) test(cmd *cobra.Command, args []string, flags *testFlags) error {
	if flags.schema {
		return a.print(written.Schema)
	}
	if own, _ := splitAtDash(cmd, args); len(own) > 0 {
		flags.paths = own
	} else if len(flags.paths) == 0 {
		flags.paths = []string{written.DefaultDir}
	}
	options, err := flags.script.options(a, cmd, args)
	if err != nil {
		return err
	}
	if !flags.watch {
		return a.testOnce(cmd, flags, options)
	}
	watched := slices.Concat(flags.paths, options.Target.Command, []string{filepath.Join(options.Target.Dir, ".")})
	return watch(cmd.Context(), watched, func() {
		var code exitCode
		if err := a.testOnce(cmd, flags, options); err != nil && !errors.As(err, &code) && cmd.Context().Err() == nil {
			a.notef("shakedown: %v", err)
		}
		a.notef("\nWatching for changes; Ctrl-C ends.\n")
	})
}

func (a *app) testOnce(cmd *cobra.Command, flags *testFlags, options campaign.Options) error {
	tests, err := written.Load(flags.paths)
	if err == nil {
		tests, err = selectTests(tests, flags.globs)
	}
	if err != nil {
		return err
	}
	suite := &suite{app: a, cmd: cmd, flags: flags, options: options, started: time.Now()}
	if err := suite.check(tests); err != nil {
		return err
	}
	playErr := suite.play(tests)
	if playErr != nil && len(suite.outcomes) == 0 {
		return playErr
	}
	var updates []written.Update
	for _, outcome := range suite.outcomes {
		updates = append(updates, outcome.Updates...)
	}
	return suite.finish(errors.Join(playErr, written.Store(updates)))
}

// selectTests takes a glob without * or ? as a part of a name.
func selectTests(tests []*written.Test, globs []string) ([]*written.Test, error) {
	if len(globs) == 0 {
		return tests, nil
	}
	var names, patterns []string
	for _, glob := range globs {
		if !strings.ContainsAny(glob, "*?") {
			glob = "*" + glob + "*"
		}
		patterns = append(patterns, glob)
	}
	for _, test := range tests {
		names = append(names, test.Name)
	}
	// A name that is given whole means that test alone.
	exact := !slices.ContainsFunc(globs, func(glob string) bool { return !slices.Contains(names, glob) })
	tests = slices.DeleteFunc(tests, func(test *written.Test) bool {
		if exact {
			return !slices.Contains(globs, test.Name)
		}
		return !guard.MatchAny(patterns, test.Name) && !guard.MatchAny(globs, filepath.Base(test.File))
	})
	if len(tests) > 0 {
		return tests, nil
	}
	if near := textfile.Suggest(globs[0], names); near != "" {
		return nil, fmt.Errorf("--run %q matches no test; did you mean %q?", globs[0], near)
	}
	return nil, fmt.Errorf("--run %q matches none of the %s", globs[0], render.Count(len(names), "test"))
}

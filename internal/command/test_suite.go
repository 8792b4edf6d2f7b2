package command

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// suite is one run of some written tests.
type suite struct {
	*app
	cmd     *cobra.Command
	flags   *testFlags
	options campaign.Options
	started time.Time

	outcomes []*written.Outcome
	// report is that of the first server, with the findings of all, and recorded is that server.
	report   *report.Report
	recorded reproducer.Target
}

func (s *suite) fixtureOf(test *written.Test) string { return cmp.Or(s.flags.fixture, test.Fixture) }

// check finds what would stop the run halfway.
func (s *suite) check(tests []*written.Test) error {
	named := s.options.Target.Started() || s.options.Target.URL != ""
	reproducers, _ := filepath.Abs(filepath.Join(s.flags.reportDir, "reproducers"))
	for _, test := range tests {
		folder, _ := filepath.Abs(filepath.Dir(test.File))
		fixture := s.fixtureOf(test)
		info, err := os.Stat(fixture)
		switch {
		case test.Skip != "":
		case folder == reproducers:
			return fmt.Errorf("the report would replace %s; copy it to %s, or pass another --report-dir",
				test.File, written.DefaultDir)
		case test.Reproducer:
		case !named && test.Server == nil:
			return fmt.Errorf("%s: no server given; put its command after --, pass --url, or name it under server", test.File)
		case fixture == "" && test.UsesFixture():
			return fmt.Errorf("%s: this test uses {{fixture}}; name its folder with --fixture, or under fixture", test.Place)
		case fixture != "" && (err != nil || !info.IsDir()):
			return fmt.Errorf("%s: the fixture %s is not a folder", test.File, fixture)
		}
	}
	return store.Prepare(s.flags.reportDir)
}

// play plays neighbouring tests with one rig where they can share it, so that there is one login for all.
func (s *suite) play(tests []*written.Test) error {
	for len(tests) > 0 {
		first, count := tests[0], 1
		var err error
		switch {
		case first.Skip != "":
			s.show(&written.Outcome{Test: first})
		case first.Reproducer:
			err = s.playReproducer(first)
		default:
			for count < len(tests) && s.shareRig(first, tests[count]) {
				count++
			}
			err = s.playGroup(tests[:count])
		}
		if err != nil {
			return err
		}
		tests = tests[count:]
	}
	return nil
}

func (s *suite) shareRig(first, other *written.Test) bool {
	plain := other.Skip == "" && !other.Reproducer && s.fixtureOf(first) == "" && s.fixtureOf(other) == ""
	return plain && reflect.DeepEqual(first.Server, other.Server) && first.NeedsUpstream() == other.NeedsUpstream()
}

func (s *suite) playGroup(tests []*written.Test) error {
	setting := written.Setting{Redact: s.secrets.Redact, Update: s.flags.update}
	if fixture := s.fixtureOf(tests[0]); fixture != "" {
		path, remove, err := written.CopyFixture(fixture)
		if err != nil {
			return err
		}
		defer remove()
		setting.Fixture = path
	}
	options := s.options
	options.Target = s.targetOf(tests[0], setting.Fixture)
	options.AllowTools = slices.Concat(options.AllowTools, written.Tools(tests))
	if tests[0].NeedsUpstream() && options.Target.Upstream == "" && options.Target.RecordUpstream == "" {
		options.Target.Upstream = "fake"
	}
	r, err := campaign.RunScript(s.cmd.Context(), options, func(stage script.Stage) error {
		return s.playOn(stage, tests, setting)
	})
	s.keep(r, options.Target, setting.Fixture == "")
	return err
}

func (s *suite) playOn(stage script.Stage, tests []*written.Test, setting written.Setting) error {
	started := time.Now()
	server, described := stage.Describe(s.options.Revision)
	if err := cmp.Or(described.Err, checkAllowed(stage, written.Tools(tests)...)); err != nil {
		return err
	}
	setting.ReadFile = stage.ReadFile
	for i, test := range tests {
		var outcome *written.Outcome
		played := stage.Play(server, func(session *rule.Session) {
			if i > 0 {
				session.Renew()
			}
			outcome = test.Play(session, setting)
		})
		if played.Err != nil {
			return played.Err
		}
		outcome.Duration, started = time.Since(started), time.Now()
		s.show(outcome)
	}
	return nil
}

// targetOf returns the server of the command line, or else of the test's file, or else of the config.
func (s *suite) targetOf(test *written.Test, fixture string) target.Spec {
	spec, variables := s.options.Target, written.Variables{}
	if fixture != "" {
		variables[written.FixtureVariable] = fixture
	}
	spec.Env = map[string]string{}
	if own := test.Server; own != nil {
		for name, value := range own.Env {
			spec.Env[name] = os.ExpandEnv(value)
		}
		if !s.flags.serverNamed {
			spec.Command, spec.URL, spec.ClientConfig, spec.ClientServer = own.Command, own.URL, "", ""
			spec.Transport, spec.Dir = own.Transport, cmp.Or(own.Dir, spec.Dir)
			spec.Headers = slices.Concat(own.Headers, spec.Headers)
		}
	}
	maps.Copy(spec.Env, s.options.Target.Env)
	for name, value := range spec.Env {
		spec.Env[name] = variables.Text(value)
	}
	spec.Command, spec.Dir = slices.Clone(spec.Command), variables.Text(spec.Dir)
	for i, word := range spec.Command {
		spec.Command[i] = variables.Text(word)
	}
	if spec.Sandbox && fixture != "" {
		spec.SandboxWrite = append(slices.Clip(spec.SandboxWrite), fixture)
	}
	return spec
}

func (s *suite) show(outcome *written.Outcome) {
	text := render.TestOutcome(s.stdout, outcome)
	if len(s.outcomes) == 0 || s.outcomes[len(s.outcomes)-1].Test.File != outcome.Test.File {
		text = render.Inert(outcome.Test.File) + "\n" + text
	}
	s.outcomes = append(s.outcomes, outcome)
	_ = s.print(text) // the summary's write reports a closed stdout
}

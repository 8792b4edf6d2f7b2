package command

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/judge"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/written"
	"github.com/mcp-shakedown/shakedown/rule"
)

// playReproducer plays one as a test, which passes only if all of it was played and its finding is gone.
func (s *suite) playReproducer(test *written.Test) error {
	file, err := reproducer.Read(test.File)
	if err != nil {
		return err
	}
	options, started := s.options.Options, time.Now()
	options.AllowTools = slices.Concat(options.AllowTools, reproducer.CalledTools(file.Scenario.Steps))
	if options.Timeout == everydayTimeout {
		options.Timeout = rig.DefaultTimeout // that of the run which found it
	}
	return s.replay(s.cmd.Context(), file, options, false, func(r *replaying) error {
		outcome := &written.Outcome{Test: test, Duration: time.Since(started)}
		failure := written.Failure{Rule: written.ExpectResponse, Place: test.Place}
		switch f, left := r.shown(), len(file.Scenario.Steps)-len(r.trace.Steps); {
		case f != nil:
			judge.Steady(f, r.rig.Scratch.Vars, s.secrets)
			failure.Rule = &rule.Rule{ID: f.RuleID, Title: f.Title, Cite: f.Cite}
			failure.Message, failure.Got = fmt.Sprintf("%s is back: %s", f.RuleID, cmp.Or(f.Message, f.Title)), f.Evidence
		case r.trace.Exit != nil:
			failure.Message = "its finding is gone, but the server ended (" + r.trace.Exit.Status + ")"
		case left > 0:
			test.Skip = fmt.Sprintf("%d of its steps cannot be played on this server", left)
		}
		if failure.Message != "" {
			outcome.Failures = []written.Failure{failure}
		}
		s.show(outcome)
		return nil
	})
}

package campaign

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Restart says when a started server is replaced by a fresh one, confirmation aside.
type Restart string

// The restart policies.
const (
	PerCase   Restart = "per-case"
	OnFailure Restart = "on-failure"
	Never     Restart = "never"
)

// Options describe a run. It never changes them.
type Options struct {
	rig.Options
	// Revision limits the run to one; by default all that the server agrees to are tested.
	Revision string
	Seed     uint64
	Cases    int
	Duration time.Duration
	// Deadline, if set, is when the run must be over, confirmations and all.
	Deadline      time.Time
	Workers       int
	Confirmations int
	Restart       Restart
	FailOn        rule.Severity
	// AsSeen makes RunScript report each finding as it first sees it, so that nothing is sent twice.
	AsSeen bool
	// Shard, if set, is the part of the cases that this run plays.
	Shard *report.Shard

	// Rules are all that exist; OnlyRules and SkipRules are globs that choose among them.
	Rules                []*rule.Rule
	OnlyRules, SkipRules []string
	Severities           map[string]rule.Severity
	// Probes turns on the rules' own probes.
	Probes     bool
	Generators []extend.Generator
	// Examples are arguments that are known to make sense, by tool name. They are played first, then varied.
	Examples map[string][]scenario.Object
	// CorpusDir, if set, is read before the run and added to after it.
	CorpusDir string
	// OneRevision ends the search for revisions at the first that the server agrees to.
	OneRevision bool
	// Exhaustive adds to Cases all that the sources have, whose draws must be bounded.
	Exhaustive bool
	// ToolSelected, if set, tells the tools that the generators were asked to fuzz from those left out on purpose.
	ToolSelected func(name string) bool

	// Coverage, if set, tells which code the cases reach. It steers nothing if CoverageOnlyMeasured.
	Coverage             *extend.CoverageProvider
	CoverageOnlyMeasured bool

	// OnProgress hears of the cases done after each round, and OnFinding of each confirmed finding.
	OnProgress func(Progress)
	OnFinding  func(*rule.Finding)
}

// Progress is how far a run has come.
type Progress struct {
	Revision        string
	Cases, Findings int
	Activity        string
	CasesPlanned    int
	// TimeLeft is until the deadline, or else until the time for cases ends.
	TimeLeft time.Duration
}

const maxWorkers = 32

// Check returns an error for the first option that makes no sense.
func (o *Options) Check() error {
	switch {
	case o.Workers < 1 || o.Workers > maxWorkers:
		return fmt.Errorf("--workers is %d; use 1 to %d", o.Workers, maxWorkers)
	case o.Workers > 1 && o.Target.Started() && o.Target.URL != "" && !o.Target.AllTools:
		return fmt.Errorf("several workers cannot each start a server at one URL; start it yourself and pass only --url")
	case o.Workers > 1 && len(o.Target.State) > 0 && !o.Target.AllTools:
		return errors.New("several workers cannot share one --state; use one worker, or --all-tools, which gives each its own")
	case o.Confirmations < 1 || o.Confirmations > 5:
		return fmt.Errorf("--confirmations is %d; use 1 to 5", o.Confirmations)
	case o.Cases < 0 || o.Duration <= 0:
		return fmt.Errorf("--cases and --duration-ms must be positive")
	case !slices.Contains([]Restart{PerCase, OnFailure, Never}, o.Restart):
		return fmt.Errorf("unknown restart policy %q; use per-case, on-failure or never", o.Restart)
	}
	for _, glob := range slices.Concat(o.OnlyRules, o.SkipRules) {
		if !slices.ContainsFunc(o.Rules, func(r *rule.Rule) bool { return guard.MatchAny([]string{glob}, r.Names()...) }) {
			return fmt.Errorf("no rule matches %q; `shakedown list rules` shows them", glob)
		}
	}
	if len(o.SkipRules) > 0 && len(o.selectedRules()) == 0 {
		return fmt.Errorf("--skip-rule leaves no rule to test; skip fewer, or select more with --rule")
	}
	if o.Revision != "" {
		return protocol.CheckRevision(o.Revision)
	}
	return nil
}

func (o *Options) selected(r *rule.Rule) bool {
	chosen := len(o.OnlyRules) == 0 || guard.MatchAny(o.OnlyRules, r.Names()...)
	return chosen && !guard.MatchAny(o.SkipRules, r.Names()...)
}

func (o *Options) selectedRules() []*rule.Rule {
	return slices.DeleteFunc(slices.Clone(o.Rules), func(r *rule.Rule) bool { return !o.selected(r) })
}

// probingRules also takes the probes of a selected rule's neighbours, as one probe often serves an area.
func (o *Options) probingRules() []*rule.Rule {
	areas := map[string]bool{}
	for _, r := range o.selectedRules() {
		lender, _, _ := strings.Cut(r.ProbedBy, ".")
		areas[r.Area()], areas[lender] = true, true
	}
	return slices.DeleteFunc(slices.Clone(o.Rules), func(r *rule.Rule) bool {
		wanted := areas[r.Area()] && !guard.MatchAny(o.SkipRules, r.Names()...)
		return !o.Probes || r.Probe == nil || !wanted
	})
}

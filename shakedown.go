// Package shakedown tests a Model Context Protocol server, and reports what is wrong with it, with proof.
// Package shakedowntest does the same from a Go test.
package shakedown

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/registry"
	"github.com/mcp-shakedown/shakedown/internal/source/coverage"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Target is a server: a Command to start, a URL to attach to, or both.
type Target struct {
	Command []string
	URL     string
	// Transport is detected if empty.
	Transport string
	// Env is added to the few variables that clients pass, such as PATH and HOME, or with InheritEnv to the whole environment.
	Env        map[string]string
	InheritEnv bool
	Dir        string
	// Reset is a shell command that runs before each start.
	Reset string
	// Headers are "Name: value" lines, in which ${VAR} is read from the environment.
	Headers []string
	// Sandbox lets a started server write only in a scratch folder and SandboxWrite, and reach no network. It needs Linux.
	Sandbox      bool
	SandboxWrite []string
	// AllTools calls every tool of a started server, which is confined: its writes are thrown away, and its only
	// network is the stand-in. It needs Linux.
	AllTools bool
	// Upstream is what the stand-in answers the server's own requests from: "fake", a HAR file or an OpenAPI file.
	// UpstreamAnswers come before it.
	Upstream        string
	UpstreamAnswers []scenario.UpstreamAnswer
	// State names the files and folders that are put back before each fresh server, and at the end.
	State []string
}

// Suite is one part of a run.
type Suite string

// The suites.
const (
	Conformance Suite = "conformance" // the probes of the specification's rules
	Fuzz        Suite = "fuzz"        // generated cases
	Scorecard   Suite = "scorecard"   // scores for error handling, output schemas and definitions
)

// Options adjust a run. The zero value is that of `shakedown run --seed 0`, except that it writes no files.
// Each field does what the flag of its name does, and errors name that flag.
type Options struct {
	// Suites defaults to all.
	Suites []Suite
	// Profile is quick, standard or deep; Cases and Duration replace its limits.
	Profile  string
	Cases    int
	Duration time.Duration
	Seed     uint64
	// Revision limits the run to one revision of the protocol (--spec).
	Revision string
	Timeout  time.Duration
	Workers  int
	// FailOn is the severity from which Report.Failed is true. It defaults to high.
	FailOn rule.Severity

	// AllowTools and DenyTools are globs. Without them, only tools marked read-only are called.
	AllowTools, DenyTools []string
	AllowNonLoopback      bool
	// Rules and SkipRules are globs of rule ids.
	Rules, SkipRules []string
	// Coverage names a coverage provider.
	Coverage string
	// ReportDir, if set, receives the reports and reproducers.
	ReportDir  string
	Extensions []extend.Extension
	// OnFinding hears of each finding as it is confirmed.
	OnFinding func(*rule.Finding)
}

// ErrUnavailable matches the error of a server that would not start, cannot be reached or rejects the revision.
var ErrUnavailable = errors.New("the server is unavailable")

// Run tests a server. Findings are no error: see Report.Failed. If testing began, a report comes even with an error.
func Run(ctx context.Context, server Target, options Options) (*report.Report, error) {
	parts := registry.New()
	for _, extension := range options.Extensions {
		if err := parts.Add(extension); err != nil {
			return nil, err
		}
	}
	plan, err := options.plan(server, parts)
	if err == nil && options.ReportDir != "" {
		err = store.Prepare(options.ReportDir)
	}
	if err != nil {
		return nil, err
	}
	r, err := campaign.Run(ctx, plan)
	switch {
	case r == nil:
		return nil, presentable(err, plan.Secrets)
	case !options.runs(Scorecard):
		r.Scorecard = nil
	case r.Scorecard == nil && err == nil:
		r.Scorecard, err = campaign.Scan(ctx, plan.Options, plan.Revision, 1)
	}
	if options.ReportDir != "" {
		err = errors.Join(err, store.Write(options.ReportDir, r, reproducer.Record(plan.Target, r.Transport), plan.Secrets, parts.Reporters))
	}
	return r, presentable(err, plan.Secrets)
}

func (o Options) runs(suite Suite) bool {
	return len(o.Suites) == 0 || slices.Contains(o.Suites, suite)
}

func (o Options) plan(server Target, parts *registry.Registry) (campaign.Options, error) {
	for _, suite := range o.Suites {
		if suite != Conformance && suite != Fuzz && suite != Scorecard {
			return campaign.Options{}, fmt.Errorf("unknown suite %q; use conformance, fuzz or scorecard", suite)
		}
	}
	profile, profileErr := campaign.FindProfile(cmp.Or(o.Profile, campaign.Profiles[0].Name))
	failOn, severityErr := rule.ParseSeverity(string(cmp.Or(o.FailOn, rule.High)))
	provider, coverageErr := coverage.Find(o.Coverage, parts.Coverage)
	plan := campaign.Options{Revision: o.Revision, Seed: o.Seed, Duration: cmp.Or(o.Duration, profile.Duration), Workers: cmp.Or(o.Workers, 1),
		Confirmations: 2, Restart: campaign.OnFailure, FailOn: failOn, Rules: parts.Rules, OnlyRules: o.Rules, SkipRules: o.SkipRules,
		Probes: o.runs(Conformance), Coverage: provider, OnFinding: o.OnFinding}
	plan.Options = rig.Options{AllowTools: o.AllowTools, DenyTools: o.DenyTools, AllowNonLoopback: o.AllowNonLoopback, Timeout: o.Timeout,
		Transports: parts.Transports, Secrets: &secret.Set{},
		Target: target.Spec{Command: server.Command, URL: server.URL, Transport: server.Transport, Env: server.Env, InheritEnv: server.InheritEnv,
			Dir: server.Dir, Reset: server.Reset, Headers: server.Headers, Sandbox: server.Sandbox, SandboxWrite: server.SandboxWrite,
			AllTools: server.AllTools, Upstream: server.Upstream, Pins: server.UpstreamAnswers, State: server.State}}
	if o.runs(Fuzz) {
		plan.Cases = cmp.Or(o.Cases, profile.Cases)
	}
	if o.runs(Fuzz) || o.runs(Conformance) {
		plan.Generators = parts.Generators // without a budget they still call each allowed tool once
	}
	return plan, cmp.Or(profileErr, severityErr, coverageErr, plan.Check())
}

// runError hides the secrets that a server's stderr may have put in an error.
type runError struct {
	cause error
	text  string
}

func presentable(err error, secrets *secret.Set) error {
	if err == nil {
		return nil
	}
	return &runError{err, secrets.Redact(err.Error())}
}

func (e *runError) Error() string { return e.text }

func (e *runError) Is(other error) bool {
	var unavailable *target.UnavailableError
	return errors.Is(e.cause, other) || other == ErrUnavailable && errors.As(e.cause, &unavailable)
}

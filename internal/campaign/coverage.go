package campaign

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/coverage"
	"github.com/mcp-shakedown/shakedown/report"
)

// coverageWatch is a run's coverage provider at work. It is nil if the run has none.
type coverageWatch struct {
	extend.Coverage
	reached coverage.Reached
}

// watchCoverage makes a rig's servers start under a provider.
func watchCoverage(provider *extend.CoverageProvider, r *rig.Rig) (*coverageWatch, error) {
	if provider == nil {
		return nil, nil
	}
	if !r.Target.Started() {
		return nil, errors.New("--coverage needs a server that Shakedown starts; put its command after --")
	}
	dir := filepath.Join(r.Scratch.Dir, "cover")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, providerError(provider, err)
	}
	watcher, err := provider.Open(dir)
	if err != nil {
		return nil, providerError(provider, err)
	}
	environment := map[string]string{}
	for _, variable := range r.Target.Environment() {
		name, value, _ := strings.Cut(variable, "=")
		environment[name] = value
	}
	maps.Copy(environment, watcher.Environment(maps.Clone(environment)))
	r.Target.Env = environment
	return &coverageWatch{watcher, coverage.Reached{}}, nil
}

func providerError(provider *extend.CoverageProvider, err error) error {
	return fmt.Errorf("coverage provider %s: %w", provider.Name, err)
}

func (w *coverageWatch) close() {
	if w != nil {
		_ = w.Close() // all that it saw has been taken
	}
}

// creditCoverage tells the sources whether the round that they have just learned from reached new code.
// Rounds then hold one case for each worker, so that the credit is exact.
func (c *campaign) creditCoverage(p *plan) {
	if c.coverage == nil {
		return
	}
	c.roundSize = min(c.roundSize, c.Workers)
	var pids []int
	for _, w := range c.workers {
		pids = append(pids, w.player.PIDs()...)
	}
	blocks, err := c.coverage.Take(pids)
	if err != nil {
		c.fail(providerError(c.Coverage, err))
	}
	isNew := c.coverage.reached.Add(blocks)
	for _, s := range p.sources {
		if s.Covered != nil {
			s.Covered(isNew && !c.CoverageOnlyMeasured)
		}
	}
}

func (c *campaign) reportCoverage(r *report.Report) {
	if c.coverage == nil {
		return
	}
	var tools []string
	for _, tool := range r.Server.Tools {
		tools = append(tools, toolinfo.Name(tool))
	}
	r.Coverage = c.coverage.reached.Summary(c.Coverage.Name, tools...)
	secret.Scrub(c.rig.Secrets, &r.Coverage.Handlers)
	if len(c.coverage.reached) == 0 {
		r.NotTested = append(r.NotTested, report.Gap{Subject: "coverage",
			Reason: fmt.Sprintf("%s saw no code run; it reads %s", c.Coverage.Name, c.Coverage.Description)})
	}
}

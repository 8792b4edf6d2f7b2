package campaign

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/coverage"
	"github.com/mcp-shakedown/shakedown/report"
)

// watchCoverage makes servers start under the coverage provider, if there is one, and asks it after each round.
func (c *campaign) watchCoverage() (stop func(), err error) {
	if c.Coverage == nil {
		return func() {}, nil
	}
	if !c.Target.Started() {
		return nil, errors.New("--coverage needs a server that Shakedown starts; put its command after --")
	}
	named := func(err error) error { return fmt.Errorf("coverage provider %s: %w", c.Coverage.Name, err) }
	dir := filepath.Join(c.rig.Scratch.Dir, "cover")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, named(err)
	}
	watcher, err := c.Coverage.Open(dir)
	if err != nil {
		return nil, named(err)
	}
	environment := map[string]string{}
	for _, variable := range c.rig.Target.Environment() {
		name, value, _ := strings.Cut(variable, "=")
		environment[name] = value
	}
	maps.Copy(environment, watcher.Environment(maps.Clone(environment)))
	c.rig.Target.Env, c.reached, c.CoverageRound = environment, coverage.Reached{}, c.Workers
	c.NewCoverage = func() bool {
		var pids []int
		for _, w := range c.workers {
			pids = append(pids, w.player.PIDs()...)
		}
		blocks, err := watcher.Take(pids)
		if err != nil && c.err == nil {
			c.err = named(err)
		}
		return c.reached.Add(blocks) && !c.CoverageOnlyMeasured
	}
	return func() { _ = watcher.Close() }, nil
}

func (c *campaign) reportCoverage(r *report.Report) {
	if c.Coverage == nil {
		return
	}
	if r.Coverage = c.reached.Summary(c.Coverage.Name); len(c.reached) == 0 {
		r.NotTested = append(r.NotTested, report.Gap{Subject: "coverage",
			Reason: fmt.Sprintf("%s saw no code run; it reads %s", c.Coverage.Name, c.Coverage.Description)})
	}
}

package command

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatchRunsAgainOnlyWhenCodeOrTestsChange(t *testing.T) {
	p := newProject(t)
	p.write("server.js", "1")
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		runs := make(chan bool, 10)
		go func() { _ = watch(ctx, []string{"node", p.dir}, func() { runs <- true }) }()
		for i, step := range []struct {
			file string
			runs int
		}{{"data.json", 1}, {"node_modules/a/index.js", 1}, {"server.js", 2}, {"tests/new.yaml", 3}} {
			p.write(step.file, "changed")
			time.Sleep(3 * watchInterval)
			synctest.Wait()
			if len(runs) != step.runs {
				t.Errorf("step %d, %s: %d runs", i, step.file, len(runs))
			}
		}
	})
}

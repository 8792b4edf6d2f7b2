package campaign

import (
	"encoding/json"
	"maps"

	"github.com/mcp-shakedown/shakedown/internal/corpus"
)

func (o *Options) readCorpus() (map[string][]json.RawMessage, error) {
	if o.CorpusDir == "" {
		return nil, nil
	}
	return corpus.Read(o.CorpusDir)
}

// writeCorpus stores what the sources have kept, except what holds a secret.
func (c *campaign) writeCorpus() error {
	for _, p := range c.plans {
		for _, s := range p.sources {
			if c.CorpusDir == "" || s.Kept == nil {
				continue
			}
			for _, entry := range s.Kept() {
				if c.rig.Secrets.Within(string(entry)) {
					continue
				}
				if err := corpus.Add(c.CorpusDir, s.name, entry); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// endRound tells the sources whether the round that they have just learned from reached new code.
func (c *campaign) endRound(p *plan) {
	if c.NewCoverage == nil {
		return
	}
	c.roundSize = min(c.roundSize, max(1, c.CoverageRound))
	reached := c.NewCoverage()
	for _, s := range p.sources {
		if s.Covered != nil {
			s.Covered(reached)
		}
	}
}

// untested returns, by tool, why some source could not test it.
func (c *campaign) untested() map[string]string {
	reasons := map[string]string{}
	for _, s := range c.plans[0].sources {
		maps.Copy(reasons, s.Untested)
	}
	return reasons
}

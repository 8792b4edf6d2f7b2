package campaign

import (
	"encoding/json"

	"github.com/mcp-shakedown/shakedown/internal/campaign/corpus"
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

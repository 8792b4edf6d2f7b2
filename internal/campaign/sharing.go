package campaign

import "github.com/mcp-shakedown/shakedown/internal/mcp/protocol"

// shareProcesses lets a short run save starts on stdio. A longer one, and one of probes alone, gives each
// session a process of its own.
func (c *campaign) shareProcesses() {
	short := c.Exhaustive || c.Cases > 0 && c.Duration <= Profiles[0].Duration
	if !short || c.Target.URL != "" || c.Target.Reset != "" || c.Restart == PerCase || c.Coverage != nil {
		return
	}
	for _, w := range c.workers {
		w.player.ShareProcesses()
	}
	// The older revisions then follow on the first process, and the one that tries the newest stays for the drawn cases.
	if c.Deadline.IsZero() && c.Revision == "" && !c.OneRevision {
		c.rig.BeforeModern = c.playAllPostponed
	}
}

// leadsToOthers says whether the process that has a revision's fixed cases is to go on with the next revision.
func (c *campaign) leadsToOthers(p *plan) bool {
	return c.rig.BeforeModern != nil && !protocol.Modern(p.server.Revision)
}

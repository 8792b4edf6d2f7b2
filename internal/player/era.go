package player

import (
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// settleEra lists something before the first message that does not name its revision. A server of
// both eras may let a connection's first message after server/discover decide the era, and would
// rightly answer all that follows as an older revision does.
func (p *Player) settleEra(next *scenario.Message) {
	link, trace := p.link, p.Trace()
	if link.eraSettled || link.http != nil || !link.heard || next == nil || !protocol.Modern(trace.Revision) {
		return
	}
	if named := next.Text("params", "_meta", protocol.MetaProtocolVersion) == trace.Revision; named || next.Method == "initialize" {
		validity, _ := protocol.Grade(trace.Revision, next)
		link.eraSettled = next.Method == "initialize" || next.Method != "server/discover" && validity == scenario.Valid && next.Kind == scenario.RequestKind
		return
	}
	link.eraSettled = true
	for _, feature := range []string{"tools", "prompts", "resources"} {
		if trace.Server.Declares(feature) {
			x := p.sendFence(feature + "/list")
			p.pump(p.config.Timeout, func() bool { return x.Reply != nil })
			return
		}
	}
}

package scorecard

import (
	"context"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Scan scores a server, in one revision or the first that it agrees to, and calls each allowed tool
// this many times to see its output. If it cannot be used or its tools listed, a blank card comes with the error.
func Scan(ctx context.Context, options rig.Options, revision string, samples int) (*report.Scorecard, error) {
	r, err := rig.Open(options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	p := r.Player(ctx)
	defer p.Stop()
	server, err := r.First(p, revision)
	if err != nil {
		return Blank(options.Target, r.Transport.Name), err
	}
	if err := rig.ListError(p.Trace(), server, protocol.Tools); err != nil {
		card := Blank(options.Target, r.Transport.Name)
		noteHandshake(card, server)
		return card, err
	}
	cut := p.Trace().Limit
	var scorer Scorer
	play := func(steps func(*rule.Session)) {
		p.Begin(server.Revision, server)
		steps(rule.NewSession(p))
		scorer.Observe(p.Trace())
	}
	for _, probe := range Probes() {
		play(probe.Probe)
	}
	for _, tool := range server.Tools {
		name := toolinfo.Name(tool)
		for n, answered := 0, true; n < samples && answered && p.Allowed(name) && ctx.Err() == nil; n++ {
			arguments := generate.MinimalObject(toolinfo.InputSchema(tool))
			if n > 0 {
				arguments = generate.ValidObject(toolinfo.InputSchema(tool), generate.NewChoices(0, uint64(n)))
			}
			play(func(s *rule.Session) { answered = s.Call(name, arguments).Reply != nil })
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	card := scorer.Card(options.Target, r.Transport.Name, server)
	if cut != "" {
		card.Notes = append(card.Notes, "Not all was read: "+cut+".")
	}
	return card, nil
}

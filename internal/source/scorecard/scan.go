package scorecard

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Scan scores a server, in one revision or the first that it agrees to, and calls each allowed tool this many
// times to see its output. If it cannot be used or its tools listed, a blank card comes with the error.
func Scan(stage script.Stage, revision string, samples int) (*report.Scorecard, error) {
	server, described := stage.Describe(revision)
	spec, transportName := stage.Rig().Target, stage.Rig().Transport.Name
	if described.Err != nil {
		return Blank(spec, transportName), described.Err
	}
	if err := rig.ListError(described.Trace, server, protocol.Tools); err != nil {
		card := Blank(spec, transportName)
		noteHandshake(card, server)
		return card, err
	}
	var scorer Scorer
	for _, probe := range Probes() {
		scorer.Observe(stage.Play(server, probe.Probe).Trace)
	}
	for _, tool := range server.Tools {
		name, schema := toolinfo.Name(tool), toolinfo.InputSchema(tool)
		answering := stage.Rig().Tools.Judge(name).Allowed
		for n := 0; n < samples && answering; n++ {
			arguments := generate.MinimalObject(schema)
			if n > 0 {
				arguments = generate.ValidObject(schema, generate.NewChoices(0, uint64(n)))
			}
			played := stage.Play(server, func(s *rule.Session) { answering = s.Call(name, arguments).Reply != nil })
			scorer.Observe(played.Trace)
		}
	}
	card := scorer.Card(spec, transportName, server)
	if cut := described.Trace.Limit; cut != "" {
		card.Notes = append(card.Notes, "Not all was read: "+cut+".")
	}
	return card, nil
}

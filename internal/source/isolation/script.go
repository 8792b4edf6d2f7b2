package isolation

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// PlayOn plays every case on a stage, in one revision or else the first that the server agrees to.
func (src *Source) PlayOn(stage script.Stage, revision string) (played []script.Result, err error) {
	server, described := stage.Describe(revision)
	if described.Err != nil {
		return nil, described.Err
	}
	allowed := slices.DeleteFunc(slices.Clone(server.Tools), func(tool scenario.Object) bool {
		return !stage.Rig().Tools.Judge(toolinfo.Name(tool)).Allowed
	})
	setting := extend.Setting{Revision: server.Revision, Transport: described.Trace.Transport, Server: server,
		Tools: allowed, World: described.Trace.World}
	for _, each := range src.plan(setting).Probes {
		played = append(played, stage.Play(server, each.Play))
	}
	_, err = src.Outcome()
	return played, err
}

// Package scorecard measures how well a server lets its clients notice that something went wrong.
package scorecard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/base/version"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const formatVersion = 1

// Scorer learns from traces. Its zero value is ready, and it is used from one goroutine.
type Scorer struct {
	handling map[string]report.Handling
	// refusals holds the status of each probe that was turned away.
	refusals map[string]int
	outputs  outputs
}

// Observe takes from a trace the outcome of the error probes, and what tools returned.
func (s *Scorer) Observe(trace *scenario.Trace) {
	for _, x := range trace.Exchanges {
		switch x.Step.Label {
		case unknownMethod, unknownTool, missingArguments:
			if s.handling == nil {
				s.handling, s.refusals = map[string]report.Handling{}, map[string]int{}
			}
			delete(s.refusals, x.Step.Label)
			s.handling[x.Step.Label] = classify(trace, x)
			if turnedAway(x) {
				s.refusals[x.Step.Label] = x.Status()
			}
		default:
			s.outputs.observe(trace, x)
		}
	}
}

// Blank returns the scorecard of a server with which no handshake succeeded.
func Blank(spec target.Spec, transportName string) *report.Scorecard {
	if transportName == transport.Streamable {
		transportName = "http"
	}
	command := spec.Command
	if !spec.Started() {
		command = []string{spec.URL}
	}
	return &report.Scorecard{FormatVersion: formatVersion, Name: command[len(command)-1], Command: command,
		Transport:  transportName,
		ServerInfo: scenario.Object{}, JSONSchemaAvailable: true, ToolVersion: version.Version,
		Probes: report.ErrorProbes{UnknownMethod: report.HandlingSkipped, UnknownTool: report.HandlingSkipped,
			MissingRequiredArgs: report.HandlingSkipped},
		Notes: []string{}, Outputs: []report.OutputScore{}, Advice: []report.Advice{}}
}

func noteHandshake(card *report.Scorecard, server *scenario.Server) {
	card.HandshakeOK, card.ProtocolVersion = true, &server.Revision
	maps.Copy(card.ServerInfo, server.Info)
}

// Card scores a server's definitions, together with what was observed.
func (s *Scorer) Card(spec target.Spec, transportName string, server *scenario.Server) *report.Scorecard {
	card := Blank(spec, transportName)
	noteHandshake(card, server)
	card.Tools = len(server.Tools)
	for _, tool := range server.Tools {
		card.ToolListBytes += len(jsonvalue.Encode(tool))
		s.scoreTool(card, tool)
	}
	card.Vacuous = card.ToolsWithOutputSchema - card.Enforceable
	card.OutputSchemaCoverage, card.EnforceableRate = rate(card.ToolsWithOutputSchema,
		card.Tools), rate(card.Enforceable, card.Tools)
	card.CorruptionAcceptanceRate = rate(card.Vacuous, card.ToolsWithOutputSchema)
	card.Advice = advise(server, card.ToolListBytes)
	s.scoreProbes(card, server)
	return card
}

func (s *Scorer) scoreTool(card *report.Scorecard, tool scenario.Object) {
	name, document := toolinfo.Name(tool), jsonvalue.Object(tool, "outputSchema")
	seen := s.outputs.byTool[name]
	score := report.OutputScore{Tool: name, HasSchema: document != nil, Loose: []string{}, OutputsSeen: len(seen),
		Suggested: suggest(document, seen)}
	if score.HasSchema {
		card.ToolsWithOutputSchema++
		if jsonvalue.True(document, "x-fastmcp-wrap-result") {
			card.FastMCPWrappedTools++
		}
		var err error
		score.Enforceable, err = enforceable(document)
		if err != nil {
			card.Notes = append(card.Notes,
				fmt.Sprintf("The outputSchema of %s counts as vacuous, as no client can apply it: %v.", name, err))
		} else {
			score.Fields, score.Loose = looseFields(document)
			score.TightShare = rate(score.Fields-len(score.Loose), score.Fields)
		}
		if score.Enforceable {
			card.Enforceable++
		}
	}
	card.Outputs = append(card.Outputs, score)
}

func (s *Scorer) scoreProbes(card *report.Scorecard, server *scenario.Server) {
	played, handled := 0, 0
	outcome := func(label string) report.Handling {
		handling := cmp.Or(s.handling[label], report.HandlingSkipped)
		if handling != report.HandlingSkipped {
			played++
		}
		if handling.Handled() {
			handled++
		}
		return handling
	}
	card.Probes = report.ErrorProbes{UnknownMethod: outcome(unknownMethod), UnknownTool: outcome(unknownTool),
		MissingRequiredArgs: outcome(missingArguments)}
	card.ErrorHandlingScore = rate(handled, played)
	for _, status := range slices.Compact(slices.Sorted(maps.Values(s.refusals))) {
		card.Notes = append(card.Notes, fmt.Sprintf("Probes that got HTTP %d are not scored. Pass credentials that "+
			"may call tools, or for 429 a lower --rate.", status))
	}
	if tool := firstWithRequired(server.Tools); tool != "" &&
		card.Probes.MissingRequiredArgs == report.HandlingSkipped && s.refusals[missingArguments] == 0 {
		card.Notes = append(card.Notes,
			"Missing arguments were not tried: no tool that requires any may be called. Allow one with --allow-tool.")
	}
}

func rate(part, whole int) *float64 {
	if whole == 0 {
		return nil
	}
	share := float64(part) / float64(whole)
	return &share
}

// Badge is what a shields.io endpoint badge reads.
type Badge struct {
	SchemaVersion int    `json:"schemaVersion"`
	Label         string `json:"label"`
	Message       string `json:"message"`
	Color         string `json:"color"`
}

// NewBadge sums up a scorecard's output schemas.
func NewBadge(card *report.Scorecard) Badge {
	badge := Badge{1, "mcp output contract", "vacuous", "critical"}
	switch share := card.EnforceableRate; {
	case share == nil:
		badge.Message, badge.Color = "unknown", "lightgrey"
	case *share >= 0.5:
		badge.Message, badge.Color = "enforced", "success"
	case card.ToolsWithOutputSchema == 0:
		badge.Message = "no schema"
	case *share > 0:
		badge.Message, badge.Color = fmt.Sprintf("%.0f%% enforced", 100**share), "important"
	}
	return badge
}

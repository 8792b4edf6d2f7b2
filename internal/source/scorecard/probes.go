package scorecard

import (
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The labels of the error probes.
const (
	unknownMethod    = "scorecard.unknown-method"
	unknownTool      = "scorecard.unknown-tool"
	missingArguments = "scorecard.missing-arguments"
)

// Probes returns the error probes, as rules that check nothing. Each is a case of its own, so that
// one that ends the server does not decide the next.
func Probes() []*rule.Rule {
	return []*rule.Rule{
		{ID: unknownMethod, Probe: func(s *rule.Session) {
			s.Request(protocol.Absent+"method", scenario.Object{}, rule.Label(unknownMethod))
		}},
		{ID: unknownTool, Probe: func(s *rule.Session) {
			s.Call(protocol.Absent+"tool", scenario.Object{},
				rule.Label(unknownTool))
		}},
		{ID: missingArguments, Probe: func(s *rule.Session) {
			if name := firstWithRequired(s.AllowedTools()); name != "" {
				s.Call(name, scenario.Object{}, rule.Label(missingArguments))
			}
		}},
	}
}

func firstWithRequired(tools []scenario.Object) string {
	for _, tool := range tools {
		if len(jsonvalue.Array(toolinfo.InputSchema(tool), "required")) > 0 {
			return toolinfo.Name(tool)
		}
	}
	return ""
}

// turnedAway says whether a login or a rate limit answered, before the server's handling was reached.
func turnedAway(x *scenario.Exchange) bool {
	return slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, x.Status())
}

func classify(trace *scenario.Trace, x *scenario.Exchange) report.Handling {
	switch {
	case turnedAway(x):
		return report.HandlingSkipped
	case x.Reply.IsError():
		return report.HandlingRPCError
	case x.Succeeded():
		return report.HandlingAccepted
	case x.Result() != nil:
		return report.HandlingToolError
	case x.Outcome == scenario.Refused:
		return report.HandlingSkipped
	case x.Outcome == scenario.Answered:
		return report.HandlingUnexpected
	case x.Outcome == scenario.Dropped || trace.Exit != nil:
		return report.HandlingCrash
	}
	return report.HandlingTimeout
}

package probe

import (
	"iter"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Falsy are the legal ids and tokens that some languages take for false, and so for absent.
var Falsy = []any{0, ""}

// IsFalsy says whether an id or a token is one of those.
func IsFalsy(id any) bool {
	text := jsonvalue.Text(id)
	return text == "0" || text == `""`
}

// TalkativeCalls returns quick calls, first of the tools that are likely to notify or ask the client.
func TalkativeCalls(s *rule.Session) []scenario.Object {
	hinted := func(tool scenario.Object) bool {
		return RootsHint.Fits(tool) || slices.ContainsFunc(FlowHints, func(h Hint) bool { return h.Fits(tool) })
	}
	others := func(tool scenario.Object) bool { return !hinted(tool) }
	return append(BriefCalls(s, MaxSurveyedTools, hinted), BriefCalls(s, MaxSurveyedTools, others)...)
}

// maxVisited bounds the resources, and the prompts, that a visit asks for.
const maxVisited = 8

// VisitEveryMethod sends a correct request of each kind that the server offers, with these options. It ends at
// the first that is not answered.
func VisitEveryMethod(s *rule.Session, options ...rule.Option) {
	for method, params := range everyMethod(s) {
		x := s.Request(method, params, options...)
		if x.Reply == nil {
			return
		}
	}
	s.Fence()
}

func everyMethod(s *rule.Session) iter.Seq2[string, scenario.Object] {
	return func(yield func(string, scenario.Object) bool) {
		server, going := s.Server(), true
		visit := func(name string, params scenario.Object) {
			method := protocol.Find(s.Revision(), name)
			offered := method != nil && (method.Capability == nil || server.Declares(method.Capability...))
			if going && offered {
				going = yield(name, params)
			}
		}
		visit(check.CheapMethod(s.Revision()), nil)
		visit("logging/setLevel", scenario.Object{"level": "info"})
		for _, listing := range protocol.Listings {
			visit(listing.Method, nil)
		}
		for _, resource := range server.Resources[:min(len(server.Resources), maxVisited)] {
			for _, method := range []string{"resources/read", "resources/subscribe", "resources/unsubscribe"} {
				visit(method, scenario.Object{"uri": jsonvalue.String(resource, "uri")})
			}
		}
		for _, prompt := range server.Prompts[:min(len(server.Prompts), maxVisited)] {
			name := jsonvalue.String(prompt, "name")
			visit("prompts/get", scenario.Object{"name": name, "arguments": generate.MinimalObject(toolinfo.PromptSchema(prompt))})
		}
		for _, params := range Completables(server) {
			visit("completion/complete", params)
		}
		for _, params := range TalkativeCalls(s) {
			visit("tools/call", params)
		}
	}
}

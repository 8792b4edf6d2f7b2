package rule

import (
	"maps"

	"github.com/mcp-shakedown/shakedown/internal/answer"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxInputRounds = 8

// Call calls a tool, and returns the last exchange of Complete.
func (s *Session) Call(tool string, arguments any, options ...Option) *scenario.Exchange {
	return s.Complete("tools/call", scenario.Object{"name": tool, "arguments": arguments}, options...)
}

// Complete sends a request, and repeats it with cooperative answers while the result is input_required.
func (s *Session) Complete(method string, params scenario.Object, options ...Option) *scenario.Exchange {
	x := s.Request(method, params, options...)
	for range maxInputRounds {
		if protocol.KindOf(s.Revision(), x) != protocol.InputRequired {
			break
		}
		x = s.Request(method, s.RetryParams(x, params), options...)
	}
	return x
}

// RetryParams returns the params with cooperative answers to an input_required result, and its state.
func (s *Session) RetryParams(x *scenario.Exchange, params scenario.Object) scenario.Object {
	retry, responses := scenario.Object{}, scenario.Object{}
	maps.Copy(retry, params)
	for key, request := range jsonvalue.Object(x.Result(), "inputRequests") {
		method := jsonvalue.String(request, "method")
		if result := answer.Cooperative(method, jsonvalue.Object(request, "params")); result != nil && answer.Declared(s.capabilities, method) {
			responses[key] = result
		}
	}
	if len(responses) > 0 {
		retry["inputResponses"] = responses
	}
	if x.Result()["requestState"] != nil {
		retry["requestState"] = s.Ref(x, "/result/requestState", "")
	}
	return retry
}

// Pages sends a list request and follows nextCursor. It stops where a cursor comes round again,
// where pages keep bringing nothing new, or at the limit of pages.
func (s *Session) Pages(method string, options ...Option) []*scenario.Exchange {
	var walk protocol.PageWalk
	pages := []*scenario.Exchange{s.Request(method, nil, options...)}
	for walk.Add(pages[len(pages)-1]) == protocol.MorePages {
		cursor := s.Ref(pages[len(pages)-1], "/result/nextCursor", "")
		pages = append(pages, s.Request(method, scenario.Object{"cursor": cursor}, options...))
		s.refs[len(s.refs)-1], s.refs = scenario.Reference{}, s.refs[:len(s.refs)-1]
	}
	return pages
}

package rule

import (
	"maps"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxInputRounds = 8
	// taskPatienceMs bounds the pauses between the polls of one task.
	taskPatienceMs = 7500
)

// Call calls a tool, and returns the last exchange of Complete. A tool that needs a task gets one,
// and the exchange is then the last of Finish.
func (s *Session) Call(tool string, arguments any, options ...Option) *scenario.Exchange {
	params := scenario.Object{"name": tool, "arguments": arguments}
	switch {
	case !protocol.RunsTasks(s.Revision(), s.Server()):
	case protocol.Modern(s.Revision()):
		params = protocol.WithTasksExtension(s.capabilities, params)
	case protocol.TaskSupport(s.Server().Tool(tool)) == "required":
		params["task"] = scenario.Object{}
	}
	return s.Finish(s.Complete("tools/call", params, options...), options...)
}

// Finish follows the task that an exchange created to its end. It returns the exchange of
// tasks/result, or from 2026-07-28 that of the last tasks/get. Any other exchange comes back as it is.
func (s *Session) Finish(created *scenario.Exchange, options ...Option) *scenario.Exchange {
	if protocol.KindOf(s.Revision(), created) != protocol.CreatedTask {
		return created
	}
	options = append(options[:len(options):len(options)], Label(""))
	task := scenario.Object{"taskId": s.Ref(created, protocol.TaskIDPointer(s.Revision()), "")}
	if protocol.Modern(s.Revision()) {
		return s.poll(protocol.WithTasksExtension(s.capabilities, task), options)
	}
	x := s.Request("tasks/result", task, append(options, NoWait)...)
	if x.Outcome != scenario.Refused {
		s.AwaitMessage("", x, 0) // a task is meant to be slow, so it gets a timeout on top of the usual wait
		s.Await(x)
	}
	return x
}

// poll gets a task until it ends, at the pace that it asks for, and cancels one that takes too long.
func (s *Session) poll(task scenario.Object, options []Option) *scenario.Exchange {
	answered := map[string]bool{}
	for polls, waitedMs := 0, 0; ; polls++ {
		x := s.Request("tasks/get", task, options...)
		if x.Result() == nil || protocol.TaskEnded(jsonvalue.String(x.Result(), "status")) {
			return x
		}
		if waitedMs >= taskPatienceMs {
			s.Request("tasks/cancel", task, options...)
			return x
		}
		responses := s.inputResponses(x)
		maps.DeleteFunc(responses, func(key string, _ any) bool { return answered[key] })
		if len(responses) > 0 && len(answered) < maxInputRounds {
			for key := range responses {
				answered[key] = true
			}
			s.Request("tasks/update", jsonvalue.Object(jsonvalue.With(task, []string{"inputResponses"}, responses)), options...)
			continue
		}
		asked, _ := jsonvalue.Int(x.Result(), "pollIntervalMs")
		pauseMs := min(max(asked, 10<<min(polls, 6)), taskPatienceMs-waitedMs)
		s.Do(scenario.Step{Type: scenario.Delay, DurationMs: pauseMs})
		waitedMs += pauseMs
	}
}

// inputResponses answers the inputRequests of a result, as far as the capabilities go.
func (s *Session) inputResponses(x *scenario.Exchange) scenario.Object {
	responses := scenario.Object{}
	for key, request := range jsonvalue.Object(x.Result(), "inputRequests") {
		if result := answer.As(s.capabilities, jsonvalue.String(request, "method"), jsonvalue.Object(request, "params")); result != nil {
			responses[key] = result
		}
	}
	return responses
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
	retry, responses := scenario.Object{}, s.inputResponses(x)
	maps.Copy(retry, params)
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

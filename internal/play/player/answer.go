package player

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/answer"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxIgnored bounds the requests that are kept for a later answer.
const maxIgnored = 16

// setPolicy changes the policy, and applies it to the requests that were ignored. A scenario cannot
// answer those itself, as it does not know the ids that the server will choose.
func (p *Player) setPolicy(policy scenario.Policy) {
	p.current.policy = policy
	if p.link == nil || p.link.closed {
		return
	}
	ignored := p.link.ignored
	p.link.ignored = nil
	for _, request := range ignored {
		p.answer(request)
	}
}

// answer replies to a message if it is a request of the server, by the policy in force.
func (p *Player) answer(request *scenario.Message) {
	if request.Kind != scenario.RequestKind || p.link.inputClosed || !jsonrpc.PlainID(request.ID) {
		return
	}
	fixed := p.current.policy[request.Method]
	if fixed.Ignore {
		p.link.ignored = append(p.link.ignored[max(0, len(p.link.ignored)+1-maxIgnored):], request)
		return
	}
	response := jsonrpc.NewError(request.ID, jsonrpc.MethodNotFound, "Method not found")
	switch result := answer.As(p.Trace().Client, request.Method, request.Params()); {
	case fixed.Error != nil:
		response["error"] = fixed.Error
	case fixed.Result != nil:
		response = jsonrpc.NewResult(request.ID, fixed.Result)
	case result != nil:
		response = jsonrpc.NewResult(request.ID, result)
	}
	step := scenario.Step{Type: scenario.Send, Message: jsonvalue.Encode(response), Actor: lastActor(p.Trace())}
	data, _, _ := p.current.names.resolve(step, p.config, nil)
	message := jsonrpc.Parse(data)
	if err := p.link.frames.Check(message, nil); err != nil {
		p.current.err = err
		return
	}
	p.transmit(p.recorder.Sent(step, message, true), data, nil)
	if request.Method != "ping" {
		p.link.answeredAt = p.clock.now()
	}
}

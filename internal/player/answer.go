package player

import (
	"github.com/mcp-shakedown/shakedown/internal/answer"
	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// answer replies to a request of the server, by the policy in force.
func (p *Player) answer(request *scenario.Message) {
	fixed, hasPolicy := p.policy[request.Method]
	if fixed.Ignore || p.link.inputClosed || !jsonrpc.PlainID(request.ID) {
		return
	}
	response := jsonrpc.NewError(request.ID, jsonrpc.MethodNotFound, "Method not found")
	switch result := answer.As(p.Trace().Client, request.Method, request.Params()); {
	case hasPolicy && fixed.Error != nil:
		response["error"] = fixed.Error
	case hasPolicy && fixed.Result != nil:
		response = jsonrpc.NewResult(request.ID, fixed.Result)
	case result != nil:
		response = jsonrpc.NewResult(request.ID, result)
	}
	step := scenario.Step{Type: scenario.Send, Message: jsonvalue.Encode(response), Actor: p.lastActor()}
	data, _, _ := p.resolve(step)
	message := jsonrpc.Parse(data)
	if err := p.link.frames.Check(message, nil); err != nil {
		p.err = err
		return
	}
	p.transmit(p.recorder.Sent(step, message, true), data, nil)
}

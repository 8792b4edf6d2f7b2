package fuzz

import (
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/driving"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// parrot is a driver without a server. It gives every message the same reply, and leaves placeholders as they are.
type parrot struct {
	driving.Seal
	setting extend.Setting
	trace   *scenario.Trace
	reply   *scenario.Message
	hear    func(*scenario.Exchange)
}

// newParrot takes the JSON of a list of tools, and that of a result.
func newParrot(tools, result string) *parrot {
	server := &scenario.Server{Revision: protocol.Nov2025, Revisions: []string{protocol.Nov2025}}
	p := &parrot{setting: extend.Setting{Revision: server.Revision, Transport: "stdio", Server: server}, hear: func(*scenario.Exchange) {},
		trace: &scenario.Trace{Revision: server.Revision, Server: server}, reply: jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`))}
	for _, tool := range jsonvalue.Array(jsonvalue.MustParse(tools)) {
		p.setting.Tools = append(p.setting.Tools, jsonvalue.Object(tool))
	}
	server.SetTools(p.setting.Tools)
	return p
}

func says(text string) string {
	return `{"content":[{"type":"text","text":` + jsonvalue.Text(text) + `}]}`
}

func (p *parrot) Do(step scenario.Step) *scenario.Exchange {
	x := &scenario.Exchange{Step: step, Sent: jsonrpc.Parse(append(step.Message, step.Bytes...)), Reply: p.reply, Outcome: scenario.Answered}
	x.Tool = x.Sent.Text("params", "name")
	p.hear(x)
	return x
}
func (p *parrot) Name(*scenario.Exchange) string { return "s" }
func (p *parrot) Trace() *scenario.Trace         { return p.trace }
func (p *parrot) NextID() int                    { return 1 }
func (p *parrot) Costly(string) bool             { return false }
func (p *parrot) Connected() bool                { return true }
func (p *parrot) Allowed(string) bool            { return true }

func (p *parrot) play(source extend.Source, c extend.Case) {
	if c.Play(rule.NewSession(p)); source.Learn != nil {
		source.Learn(c, p.trace)
	}
}

func (p *parrot) draw(source extend.Source, from, to int) {
	for n := from; n < to && source.Draw != nil && (source.MaxDraws <= 0 || n < source.MaxDraws); n++ {
		p.play(source, source.Draw(n, generate.NewChoices(1, uint64(n))))
	}
}

// run plays a generator's fixed cases, then so many drawn ones.
func (p *parrot) run(generator extend.Generator, draws int) extend.Source {
	source := generator.Plan(p.setting)
	for _, c := range source.Fixed {
		p.play(source, c)
	}
	p.draw(source, 0, draws)
	return source
}

const ticketTools = `[
	{"name":"create_ticket","inputSchema":{"type":"object","required":["title"],"properties":{"title":{"type":"string"},
		"priority":{"enum":["low","high"]},"labels":{"type":"array","items":{"type":"string"}}}}},
	{"name":"get_ticket","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["ticket_id"],"properties":{"ticket_id":{"type":"string"}}}},
	{"name":"add","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","required":["a","b"],"properties":{"a":{"type":"number"},"b":{"type":"number"}}}}]`

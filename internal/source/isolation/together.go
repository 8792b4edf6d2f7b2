package isolation

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/isolation"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// readTogether has both actors call a tool at once, which is when a server that keeps its user in a global errs.
func (m *meeting) readTogether(o *links.Operation) {
	if !o.Reads() || m.repeatsPair() || m.s.Costly(o.Tool) || !m.begin() {
		return
	}
	reads := map[string]read{}
	for _, actor := range []string{m.owner, m.stranger} {
		m.furnish(actor, isolation.Setup, o)
		take := m.newTake()
		if !take.Play(o.Recipe.Prelude(), m.as(actor, isolation.Setup)) {
			return
		}
		reads[actor] = m.starting(take, o.Recipe.Last())
	}
	m.race(reads)
}

// repeatsPair says whether the same two have met before, for a case in which both play the same part.
func (m *meeting) repeatsPair() bool { return len(m.Strangers) == 2 && m.owner == m.Strangers[1] }

// furnish gives an actor something of their own for a reader to show.
func (m *meeting) furnish(actor, label string, reader *links.Operation) {
	for _, maker := range m.makers() {
		if len(reader.Recipe) == 1 && slices.ContainsFunc(maker.Views, func(v links.View) bool {
			return v.Operation == reader
		}) {
			m.newTake().Play(maker.Recipe, m.as(actor, label))
			return
		}
	}
}

// starting is a call as one request, which need not be waited for.
func (m *meeting) starting(take *links.Take, call links.Call) read {
	arguments, _ := take.Arguments(call)
	return m.request("tools/call", scenario.Object{"name": call.Tool, "arguments": arguments})
}

// race reads in an order that no server can follow by merely taking turns.
func (m *meeting) race(reads map[string]read) {
	alone := func(actors ...string) {
		for _, actor := range actors {
			reads[actor](m.as(actor, isolation.Alone))
		}
	}
	alone(m.owner, m.owner, m.stranger, m.stranger)
	m.rounds(isolation.Together, func(actor string) read { return reads[actor] })
	alone(m.stranger, m.owner)
}

func (m *meeting) rounds(label string, readOf func(actor string) read) {
	actors := []string{m.owner, m.stranger}
	for range isolation.Rounds {
		first := readOf(actors[0])(m.as(actors[0], label), rule.NoWait)
		second := readOf(actors[1])(m.as(actors[1], label), rule.NoWait)
		if first.Outcome == scenario.Refused || second.Outcome == scenario.Refused {
			return
		}
		m.s.Await(first)
		m.s.Await(second)
		slices.Reverse(actors)
	}
}

// makeTogether looks for a thing that was stored for the wrong user. One made alone is the control.
func (m *meeting) makeTogether(o *links.Operation) {
	simpleMaker := len(o.Recipe) == 1 && slices.Contains(m.makers(), o)
	if !simpleMaker || m.repeatsPair() || !m.begin() {
		return
	}
	take := m.newTake()
	take.Play(o.Recipe, m.as(m.owner, isolation.Make))
	look := func() {
		for _, view := range m.views(o.Views) {
			m.both(labelOf(view), calling(take, view.Call))
		}
	}
	look()
	m.rounds(isolation.MakeTogether, func(string) read { return m.starting(m.newTake(), o.Recipe.Last()) })
	look()
}

// readResourcesTogether has each actor read a resource that is their own, or else the same one.
func (m *meeting) readResourcesTogether() {
	if m.repeatsPair() || !m.s.Server().Declares("resources") || !m.begin() {
		return
	}
	own, theirs := m.both("", m.request(protocol.Resources.Method, nil))
	mine, others := m.onlyIn(own, theirs), m.onlyIn(theirs, own)
	if len(mine) > 0 && len(others) > 0 {
		m.race(map[string]read{m.owner: m.reading(m.uriAt(own, mine[0])),
			m.stranger: m.reading(m.uriAt(theirs, others[0]))})
		return
	}
	for _, resource := range m.unshared(protocol.Resources.Items(own), maxResources) {
		if r := m.reading(jsonvalue.String(resource, "uri")); m.tellsApart(r) {
			m.race(map[string]read{m.owner: r, m.stranger: r})
			return
		}
	}
}

package isolation

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The most of each kind that one case reads.
const (
	maxReaders   = 24
	maxResources = 20
	maxTemplates = 8
)

// meeting is one case. Its marks are new each time that it is played, so the stranger cannot have known them.
type meeting struct {
	*server
	s               *rule.Session
	owner, stranger string
	series          *marks.Series
}

// read is a request that either actor can make.
type read func(options ...rule.Option) *scenario.Exchange

// begin gives each actor a connection, and says whether both were admitted.
func (m *meeting) begin(options ...rule.Option) bool {
	m.s.Fresh()
	capabilities := protocol.DefaultCapabilities(m.s.Revision())
	for _, actor := range []string{m.owner, m.stranger} {
		opening := m.s.Handshake(capabilities, append(options, func(step *scenario.Step) { step.Actor = actor })...)
		if opening.Result() == nil {
			return false
		}
	}
	return true
}

func (m *meeting) as(actor, label string) rule.Option {
	return func(step *scenario.Step) { step.Actor, step.Label, step.Fresh = actor, label, m.series.Name }
}

// both lets the owner read first, which is the control, and fills any cache.
func (m *meeting) both(label string, r read) (own, theirs *scenario.Exchange) {
	own = r(m.as(m.owner, label))
	if own.Outcome == scenario.Refused {
		return own, own
	}
	return own, r(m.as(m.stranger, label))
}

func (m *meeting) newTake() *links.Take { return links.NewTake(m.s, m.series) }

func calling(take *links.Take, call links.Call) read {
	return func(options ...rule.Option) *scenario.Exchange { return take.Send(call, options...) }
}

func (m *meeting) request(method string, params scenario.Object) read {
	return func(options ...rule.Option) *scenario.Exchange { return m.s.Complete(method, params, options...) }
}

func (m *meeting) reading(uri string) read {
	return m.request("resources/read", scenario.Object{"uri": uri})
}

// standsAlone says whether an operation reads, and takes nothing from the answer to another call.
func standsAlone(o *links.Operation) bool {
	return o.Reads() && o.Recipe != nil && links.LinkedSteps(o.Recipe.Last().Arguments) == nil
}

// readers returns the calls that read, and need no other call before them.
func (m *meeting) readers() (calls []links.Call) {
	for _, o := range m.model.Operations {
		if standsAlone(o) && !m.shares(o.Tool) && !m.s.Costly(o.Tool) {
			calls = append(calls, o.Recipe.Last())
		}
	}
	return calls[:min(len(calls), maxReaders)]
}

func (m *meeting) views(all []links.View) []links.View {
	return slices.DeleteFunc(slices.Clone(all), func(v links.View) bool { return m.shares(v.Tool) })
}

// unshared returns the first of a list's items whose names and addresses are not shared.
func (m *meeting) unshared(items []scenario.Object, most int) []scenario.Object {
	items = slices.DeleteFunc(slices.Clone(items), m.sharesItem)
	return items[:min(len(items), most)]
}

func (m *meeting) sharesItem(item scenario.Object) bool {
	return m.shares(jsonvalue.String(item, "name"), jsonvalue.String(item, "uri"),
		jsonvalue.String(item, "uriTemplate"))
}

// plainReads returns every read that needs nothing to be made first.
func (m *meeting) plainReads() (reads []read) {
	take := m.newTake()
	for _, call := range m.readers() {
		reads = append(reads, calling(take, call))
	}
	if m.s.Server().Declares("resources") {
		reads = append(reads, m.request(protocol.Resources.Method, nil))
	}
	for _, resource := range m.unshared(m.s.Server().Resources, maxResources) {
		reads = append(reads, m.reading(jsonvalue.String(resource, "uri")))
	}
	return reads
}

// makers returns the operations that make a thing which some read shows.
func (m *meeting) makers() (all []*links.Operation) {
	for _, o := range m.model.Operations {
		if o.Makes() && m.private(o.Recipe) && len(m.views(o.Views)) > 0 {
			all = append(all, o)
		}
	}
	return all
}

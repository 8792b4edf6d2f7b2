package isolation

import (
	"net/http"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/isolation"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// listenMs is how long a stream is read for what it should not bring.
const listenMs = 200

func (m *meeting) inOwnersSession(step *scenario.Step) { step.SessionOf = m.owner }

// withSessions begins the meeting, and says whether the server keeps sessions that a request can name.
func (m *meeting) withSessions(options ...rule.Option) bool {
	over := m.s.Trace().Transport
	overHTTP := over == transport.Streamable || over == transport.SSE
	if protocol.Modern(m.s.Revision()) || !overHTTP || !m.begin(options...) {
		return false
	}
	return over == transport.SSE || slices.ContainsFunc(m.s.Trace().Exchanges, func(x *scenario.Exchange) bool {
		return x.HTTP != nil && x.HTTP.Header.Get(protocol.HeaderSession) != ""
	})
}

// borrowForMarks lets the stranger read, in the owner's session, what the owner has just made.
func (m *meeting) borrowForMarks() {
	makers := m.makers()
	if len(makers) == 0 || !m.withSessions() {
		return
	}
	take := m.newTake()
	take.Play(makers[0].Recipe, m.as(m.owner, isolation.Setup))
	for _, view := range m.views(makers[0].Views) {
		m.borrow(calling(take, view.Call), isolation.BorrowedMade)
	}
}

// borrowSession does the same for each read that needs nothing made.
func (m *meeting) borrowSession() {
	if !m.withSessions() {
		return
	}
	for _, template := range m.templates() {
		m.borrow(m.reading(m.expand(template, m.owner)), isolation.Borrowed)
	}
	for _, r := range m.plainReads() {
		m.borrow(r, isolation.Borrowed)
	}
}

func (m *meeting) borrow(r read, label string) {
	for _, actor := range []string{m.owner, m.stranger, m.stranger} {
		r(m.as(actor, isolation.Alone))
	}
	r(m.as(m.stranger, label), m.inOwnersSession)
	r(m.as(m.owner, isolation.Alone))
}

// readStreams lets the stranger open the owner's stream, and resume that of one of the owner's requests.
func (m *meeting) readStreams() {
	if m.s.Trace().Transport != transport.Streamable || !m.withSessions(withoutStream) {
		return
	}
	m.askForLogs()
	stream := m.s.HTTP(http.MethodGet, m.as(m.stranger, isolation.Stream), m.inOwnersSession, briefly)
	asked := m.request(protocol.Tools.Method, nil)(m.as(m.owner, isolation.List))
	for _, o := range m.model.Operations {
		if m.private(o.Recipe) && len(o.Recipe) == 1 && !m.s.Costly(o.Tool) {
			m.sendMarks(o)
		}
	}
	m.listen(stream)
	if asked.HTTP == nil || !slices.ContainsFunc(asked.HTTP.Events, func(event scenario.Event) bool {
		return event.HasID
	}) {
		return
	}
	resuming := rule.Header(protocol.HeaderLastEvent, m.s.Ref(asked, "/http/firstEventId", ""))
	m.listen(m.s.HTTP(http.MethodGet, m.as(m.stranger, isolation.Stream), resuming, briefly))
	m.listen(m.s.HTTP(http.MethodGet, m.as(m.stranger, isolation.Stream), resuming, m.inOwnersSession, briefly))
}

// withoutStream leaves the GET out of a handshake, since a session has only one such stream at a time.
func withoutStream(step *scenario.Step) {
	if step.Type == scenario.Request {
		*step = scenario.Step{Type: scenario.Delay}
	}
}

// briefly bounds the wait for a stream's headers, which some servers send only with an event.
func briefly(step *scenario.Step) { step.TimeoutMs = 5 * listenMs }

func (m *meeting) sendMarks(o *links.Operation) {
	if recipe := withMarks(o.Recipe); len(recipe.Marks()) > 0 {
		m.newTake().Play(recipe, m.as(m.owner, isolation.Make))
	}
}

func (m *meeting) listen(stream *scenario.Exchange) {
	if stream.Outcome != scenario.Refused {
		m.s.AwaitMessage("", stream, listenMs*time.Millisecond)
		m.s.Abort(stream)
	}
}

package isolation

import (
	"bytes"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

var sessionNotBound = ofActors(rule.Rule{
	ID: "isolation.session-not-bound", Severity: rule.High, Cite: cite,
	Revisions:  protocol.Between(protocol.Nov2024, protocol.Nov2025),
	Transports: []string{transport.Streamable, transport.SSE},
	Title:      "One user can act in another's session",
	Checks: "One actor's credentials with another's session id do not get the other's answers, " +
		"nor their stream. Neither does the other's Last-Event-ID.",
	Why: "Session and event ids turn up in logs and proxies, and whoever has any account can then use them.",
	Fix: "Store the user with each session and each event, and refuse a request from anyone else. " +
		"Take the user from the request, not from the session.",
	Needs: twoUsers + ", sessions, and something that only one of them has",
}, checkBorrowed, checkStream)

// unbound is the cause of all that another's session id opens, since one check mends it all.
const unbound = "another's session"

func checkBorrowed(p *rule.Pass) {
	for _, x := range labelled(p, Borrowed, BorrowedMade) {
		alone := labelled(p, Alone).twins(x)
		stranger, owner := x.Step.Actor, x.Step.SessionOf
		own, theirs := alone.by(owner), alone.by(stranger)
		if min(len(own), len(theirs)) < 2 || !own.allWorked() || x.HTTP == nil {
			continue
		}
		session := access.WordsOf(scenario.Object{"": x.HTTP.RequestHeader.Get(protocol.HeaderSession)})
		private := access.Marks(own.words(), append(theirs.words(), session))
		if len(private) == 0 || !marks.Worked(x) && !Refused(x) {
			continue
		}
		// What an earlier case made would not be there for a reproducer.
		if x.Step.Label == BorrowedMade && !marks.Shows(own[0], staged(p)...) {
			continue
		}
		const message = "With the credentials of %s and the session id of %s, %s answers as it does to %[2]s."
		acted := marks.Worked(x) && access.WordsOf(x.Result()).HoldAll(private)
		p.Expect(!acted, x, unbound, message, stranger, owner, place(x)).Everywhere().Showing(quoted(x))
	}
}

// checkStream reads the events themselves, since one that was delivered before is not received as a message again.
func checkStream(p *rule.Pass) {
	for _, x := range labelled(p, Stream) {
		others := exchanges(p.Trace.Exchanges).notBy(x.Step.Actor).where(func(y *scenario.Exchange) bool {
			return y.IsRequest()
		})
		cause, how := unbound, "the session id"
		if x.Step.SessionOf == "" {
			cause, how = "resumed stream", "the Last-Event-ID"
		}
		for _, event := range x.HTTP.Events {
			at := slices.IndexFunc(others, func(y *scenario.Exchange) bool { return tellsOf(event.Data, y) })
			// What every stream is sent is a leak of another kind.
			if at < 0 || cause == unbound && slices.ContainsFunc(sightings(p), isNotice) {
				continue
			}
			const message = "A GET by %s with %s of %s brings what was meant for %[3]s."
			p.Reportf(nil, cause, message, x.Step.Actor, how, others[at].Step.Actor).
				Titled("One user can read another's stream").Showing(masked(string(event.Data)))
		}
	}
}

func isNotice(s sighting) bool { return s.message.Kind != scenario.ResponseKind }

// tellsOf says whether an event is the response to a request, or holds a mark that the request made.
func tellsOf(event []byte, x *scenario.Exchange) bool {
	if x.Result() != nil && jsonrpc.Parse(event).Kind == scenario.ResponseKind && bytes.Equal(event, x.Reply.Raw) {
		return true
	}
	return x.Step.Label == Make && slices.ContainsFunc(marks.In(asked(x)), func(mark string) bool {
		return bytes.Contains(event, []byte(mark))
	})
}

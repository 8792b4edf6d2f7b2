package jsonrpc

import (
	"slices"
	"strings"

	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var batchRules = []*rule.Rule{
	batchAccepted, batchEachAnswered, batchEmptySingleError, batchNoEmptyArray, noBatchSent,
}

// pingBatch is a correct batch whose requests are all pings or for no method, so that nothing in it may take long.
type pingBatch struct {
	*scenario.Exchange
	pings, answered int
}

func (b pingBatch) mixed() bool {
	return slices.ContainsFunc(b.Sent.Members, func(m *scenario.Message) bool { return m.Method != "ping" })
}

func pingBatches(trace *scenario.Trace) (batches []pingBatch) {
	for _, x := range trace.Exchanges {
		isBatch := x.Sound() && x.Sent.Kind == scenario.Batch
		over := x.Outcome == scenario.Silent || x.Outcome == scenario.Answered && !check.TurnedAway(x)
		if !isBatch || !over || !check.Established(trace, x) {
			continue
		}
		b, usable := pingBatch{Exchange: x}, true
		for _, member := range trace.Exchanges {
			if member.Batch != x {
				continue
			}
			quick := member.Method == "ping" || member.Method == protocol.Absent+"method"
			usable = usable && member.Sound() && (member.IsNotification() || quick && !check.ReusesID(trace, member))
			// Refusing an unknown method with a bare status is one defect, alone or in a batch.
			if !protocol.Exists(member.Method) && x.Status() == http.StatusBadRequest {
				usable = false
			}
			if member.IsRequest() {
				b.pings++
			}
			if member.IsRequest() && member.Reply != nil && jsonvalue.Equal(member.Reply.ID, member.Sent.ID) && !member.Reply.HasCode(jsonrpc.InvalidRequest) {
				b.answered++
			}
		}
		if usable {
			batches = append(batches, b)
		}
	}
	return batches
}

// batchMixes are the legal kinds of batch. An unknown method stands for a request that fails.
var batchMixes = []string{
	"notice", "ping notice ping", "ping", "notice ping", "ping notice", "ping unknown ping", "notice notice", "notice ping notice",
}

func batchMember(s *rule.Session, kind string) scenario.Object {
	switch kind {
	case "notice":
		return jsonrpc.NewNotification(check.CancelMethod, scenario.Object{"requestId": protocol.Absent + "request"})
	case "unknown":
		return s.NewRequest(protocol.Absent+"method", nil)
	}
	return s.NewRequest("ping", nil)
}

var batchAccepted = &rule.Rule{
	ID: "jsonrpc.batch-accepted", Level: rule.Must, Severity: rule.Medium, Cite: "basic#batching", Revisions: protocol.Only(protocol.Mar2025),
	Title:  "A batch is dropped or refused",
	Checks: "A server that agrees to 2025-03-26 answers two pings that are sent in one array. It is low if the server also agrees to a later revision.",
	Why:    "A client of that revision may batch any requests, and then waits in vain for all of them.",
	Fix:    "Handle each member of an array as a message, or stop agreeing to 2025-03-26.",
	Probe: func(s *rule.Session) {
		s.Send([]any{s.NewRequest("ping", nil), s.NewRequest("ping", nil)})
		if batches := pingBatches(s.Trace()); len(batches) == 0 || batches[0].answered == 0 {
			return
		}
		for _, mix := range batchMixes {
			var batch []any
			for _, kind := range strings.Fields(mix) {
				batch = append(batch, batchMember(s, kind))
			}
			s.Send(batch)
			s.Fence()
		}
	},
	Check: func(p *rule.Pass) {
		for _, b := range pingBatches(p.Trace) {
			if !b.mixed() {
				p.Expect(b.answered > 0, b.Exchange, "not processed", "The server agreed to 2025-03-26, but answered no ping of a batch.").
					Everywhere().At(droppedBatchSeverity(p.Trace.Server))
			}
		}
	},
}

// droppedBatchSeverity is low where a current client would choose a later revision, which has no batches.
func droppedBatchSeverity(server *scenario.Server) rule.Severity {
	if slices.ContainsFunc(server.Revisions, func(revision string) bool { return revision > protocol.Mar2025 }) {
		return rule.Low
	}
	return rule.Medium
}

var batchEachAnswered = &rule.Rule{
	ID: "jsonrpc.batch-each-answered", Level: rule.Should, Severity: rule.Low, Cite: "basic#batching", Revisions: protocol.Only(protocol.Mar2025),
	Title:  "Some requests of a batch get no response",
	Checks: "A server that takes batches answers every request in one, also beside notifications and a request that fails. Any order and grouping will do.",
	Why:    "The client waits for the missing responses until its timeout.",
	Fix:    "Collect a response for each member that has an id, and expect none for the others.",
	Needs:  "a batch that the server processed",
	Check: func(p *rule.Pass) {
		takesBatches := false
		for _, b := range pingBatches(p.Trace) {
			takesBatches = takesBatches || b.answered > 0
			if takesBatches && b.pings > 0 {
				p.Expect(b.answered == b.pings, b.Exchange, "unanswered", "Not every ping of a batch was answered.").Everywhere()
			}
		}
	},
}

var batchEmptySingleError = &rule.Rule{
	ID: "jsonrpc.batch-empty-single-error", Level: rule.Must, Severity: rule.Low, Cite: "basic#batching", Revisions: protocol.Only(protocol.Mar2025),
	Title:  "An empty batch does not get a single -32600",
	Checks: "If the server answers an empty array, it does so with one error of code -32600, outside any array. Silence, or a bare HTTP status, is accepted.",
	Why:    "The client learns nothing of its mistake from an empty array or another code.",
	Fix:    "Treat an empty array as one invalid request.",
	Needs:  "a JSON-RPC answer to an empty array",
	Probe:  func(s *rule.Session) { s.Send([]any{}) },
	Check: func(p *rule.Pass) {
		for _, x := range p.Trace.Exchanges {
			if x.Sent != nil && x.Sent.Kind == scenario.Batch && len(x.Sent.Members) == 0 && check.Judgeable(p, x) {
				p.Expect(!x.Reply.InBatch && x.Reply.HasCode(jsonrpc.InvalidRequest), x, "wrong answer",
					"The answer to an empty array is not one error with code -32600.").Everywhere()
			}
		}
	},
}

var batchNoEmptyArray = &rule.Rule{
	ID: "jsonrpc.batch-no-empty-array", Level: rule.Must, Severity: rule.Medium, Cite: "basic#batching", Revisions: protocol.Only(protocol.Mar2025),
	Title:  "A batch of notifications is answered with an empty array",
	Checks: "A batch that holds only notifications does not draw [].",
	Why:    "An empty array is no message, so the client reports a protocol error.",
	Fix:    "Write nothing, or over HTTP answer 202, when there are no responses.",
	Needs:  "a batch of notifications that the server processed",
	Check: func(p *rule.Pass) {
		for _, x := range p.Trace.Exchanges {
			if !x.Sound() || len(x.Sent.Members) == 0 {
				continue
			}
			onlyNotices := !slices.ContainsFunc(x.Sent.Members, func(m *scenario.Message) bool { return m.Kind != scenario.NotificationKind })
			drewArray := x.Reply != nil && x.Reply.Kind == scenario.Batch
			processed := slices.ContainsFunc(pingBatches(p.Trace), func(b pingBatch) bool { return b.answered > 0 })
			if onlyNotices && (drewArray || processed) {
				p.Expect(!drewArray, x, "empty array", "A batch of notifications drew an empty array.").Everywhere()
			}
		}
	},
}

var noBatchSent = &rule.Rule{
	ID: "jsonrpc.no-batch-sent", Level: rule.Must, Severity: rule.Medium, Cite: "basic#messages", Revisions: protocol.Since(protocol.Jun2025),
	Title:  "The server sends a batch",
	Checks: "The server wraps no message in an array, unless it is answering one.",
	Why:    "Batches were removed in 2025-06-18, so clients cannot read them.",
	Fix:    "Send each message on its own.",
	Check: func(p *rule.Pass) {
		for _, m := range p.Trace.Received {
			p.Saw()
			if !m.InBatch || m.Kind < scenario.RequestKind {
				continue
			}
			x := m.Answers
			if m.Kind != scenario.ResponseKind {
				x = m.During
			}
			if x != nil && x.Sound() && x.Batch == nil && (m.Kind != scenario.ResponseKind || jsonvalue.Equal(x.Sent.ID, m.ID)) {
				p.ReportMessagef(m, "array", "After %s the server sent a message inside an array.", check.Describe(x)).Everywhere()
			}
		}
	},
}

package isolation

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// recording builds a trace by hand, for what no server in memory shows.
type recording struct{ scenario.Trace }

func (r *recording) call(actor, label, argument, answer string) *scenario.Exchange {
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t","arguments":{"body":%q}}}`
	const response = `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":%q}]}}`
	x := &scenario.Exchange{Step: scenario.Step{Actor: actor, Label: label}, Method: "tools/call", Tool: "t",
		Sent: jsonrpc.Parse(fmt.Appendf(nil, request, argument)), Reply: jsonrpc.Parse(fmt.Appendf(nil, response, answer)),
		Outcome: scenario.Answered, After: len(r.Received), HTTP: &scenario.HTTPExchange{RequestHeader: http.Header{}}}
	x.Reply.Answers, x.Reply.Order = x, len(r.Received)+1
	r.Steps, r.Exchanges, r.Received = append(r.Steps, x.Step), append(r.Exchanges, x), append(r.Received, x.Reply)
	return x
}

func (r *recording) breaks(which *rule.Rule) bool {
	r.Server = &scenario.Server{}
	pass := &rule.Pass{Rule: which, Trace: &r.Trace}
	which.Check(pass)
	return len(pass.Findings) > 0
}

func upstream(credentials ...string) (calls []*scenario.UpstreamCall) {
	for _, each := range credentials {
		calls = append(calls, &scenario.UpstreamCall{Header: http.Header{"Authorization": {each}}})
	}
	return calls
}

func TestAMarkIsNoLeakOnceTheStrangerHasSentIt(t *testing.T) {
	for asked, want := range map[string]bool{"anything": true, "zqsecreta": false} {
		var r recording
		r.call("alice", Make, "zqsecreta", "stored")
		r.call("bob", Open, asked, "nothing")
		r.call("bob", List, "", "you asked for zqsecreta")
		if r.breaks(crossUserRead) != want {
			t.Errorf("after asking for %s, a leak is not %t", asked, want)
		}
	}
}

func TestUpstreamCredentialsAreCountedInEachRound(t *testing.T) {
	for name, each := range map[string]struct {
		alice, bob string
		rounds     [2][]string
		want       bool
	}{
		"each their own":   {"a", "b", [2][]string{{"a", "b"}, {"b", "a"}}, false},
		"one service key":  {"k", "k", [2][]string{{"k", "k"}, {"k", "k"}}, false},
		"a retry":          {"a", "b", [2][]string{{"a", "b", "b"}, {"a"}}, false},
		"the last one won": {"a", "b", [2][]string{{"b", "b"}, {"a", "a"}}, true},
	} {
		var r recording
		for range leastAlone {
			r.call("alice", Alone, "", "ok").Upstream = upstream(each.alice)
			r.call("bob", Alone, "", "ok").Upstream = upstream(each.bob)
		}
		for round := range Rounds {
			r.call("alice", Together, "", "ok")
			r.call("bob", Together, "", "ok").Upstream = upstream(each.rounds[round%2]...)
		}
		if r.breaks(crossUserRead) != each.want {
			t.Errorf("%s: a leak is not %t", name, each.want)
		}
	}
}

func TestAStreamMustBringWhatWasAnothers(t *testing.T) {
	for _, replays := range []bool{true, false} {
		var r recording
		asked := r.call("alice", List, "", "her notes")
		stream := r.call("bob", Stream, "", "")
		stream.HTTP.Events = []scenario.Event{{Data: []byte(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)}}
		if replays {
			stream.HTTP.Events = append(stream.HTTP.Events, scenario.Event{Data: asked.Reply.Raw})
		}
		if r.breaks(sessionNotBound) != replays {
			t.Errorf("a leak is not %t", replays)
		}
	}
}

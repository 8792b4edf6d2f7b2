package journal

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxWatched      = 256
	maxPlanted      = 512
	maxPlantedBytes = 64 << 10
	// retryWindow is how many other requests may come between a fault and what still counts as its retry.
	retryWindow = 8
)

// Incident is one injected fault.
type Incident struct {
	Fault, Detail string
	Connection    int
	Request       *scenario.Message
	// Of is the Seq of the request.
	Of int
	// NotIdempotent is true if the server received the request, and its tool is not marked safe to repeat.
	NotIdempotent bool
	Planted       []any

	seq       int
	id        string
	digest    [sha256.Size]byte
	others    int
	delivered bool
	reactions []string
}

type plant struct {
	value    any
	incident *Incident
}

// watcher tells reactions from the client's messages. It remembers only the latest faults.
type watcher struct {
	incidents []*Incident
	planted   []plant
}

// digest is equal for two requests that ask the same.
func digest(m *scenario.Message) [sha256.Size]byte {
	params := jsonvalue.With(m.Params(), []string{"_meta"}, jsonvalue.Remove)
	return sha256.Sum256(jsonvalue.Encode([]any{m.Method, params}))
}

func (w *watcher) watch(i *Incident) {
	i.id, i.digest = jsonrpc.Key(i.Request.ID), digest(i.Request)
	for _, value := range i.Planted {
		if len(jsonvalue.Encode(value)) <= maxPlantedBytes {
			w.planted = append(w.planted, plant{value, i})
		}
	}
	i.Request, i.Planted, i.Detail = nil, nil, ""
	w.incidents = append(w.incidents, i)
	w.incidents, w.planted = w.incidents[max(0, len(w.incidents)-maxWatched):], w.planted[max(0, len(w.planted)-maxPlanted):]
}

// note adds a reaction to the entries, unless the fault has drawn it before.
func (i *Incident) note(entries []Entry, e Entry) []Entry {
	if slices.Contains(i.reactions, e.Reaction) {
		return entries
	}
	e.Type, e.Of, i.reactions = TypeReaction, i.seq, append(i.reactions, e.Reaction)
	return append(entries, e)
}

// unanswered says whether the client has done nothing since the fault, or only given up on the request.
func (i *Incident) unanswered() bool {
	return !slices.ContainsFunc(i.reactions, func(reaction string) bool { return reaction != Cancelled && reaction != Disconnected })
}

func (w *watcher) saw(connection int, only *Incident, reaction, detail string) (entries []Entry) {
	for _, i := range w.incidents {
		waiting := i.Connection == connection && i.unanswered()
		if i == only || only == nil && waiting {
			entries = i.note(entries, Entry{Reaction: reaction, Detail: detail})
		}
	}
	return entries
}

func (w *watcher) sent(connection int, m *scenario.Message) (entries []Entry) {
	for _, member := range m.Members {
		entries = append(entries, w.sent(connection, member)...)
	}
	switch {
	case len(w.incidents) == 0:
	case m.Method == "notifications/cancelled":
		for _, i := range w.incidents {
			if i.Connection == connection && i.id == jsonrpc.Key(m.Get("params", "requestId")) {
				entries = i.note(entries, Entry{Reaction: Cancelled, Detail: m.Text("params", "reason")})
			}
		}
	case m.Kind == scenario.RequestKind:
		entries = w.requested(m)
	}
	return entries
}

func (w *watcher) requested(m *scenario.Message) []Entry {
	entries, asked, retried := w.passed(m), digest(m), false
	for _, i := range slices.Backward(w.incidents) {
		e := Entry{Reaction: CarriedOn, Method: m.Method, Tool: toolOf(m)}
		awaitsRetry := !i.delivered && i.others < retryWindow && !slices.Contains(i.reactions, Retried)
		switch {
		case i.digest == asked && awaitsRetry && !retried:
			retried, e.Reaction, e.NotIdempotent = true, Retried, i.NotIdempotent
		case m.Method == "ping":
			continue
		case !i.unanswered():
			i.others++
			continue
		case m.Method == "initialize":
			e.Reaction = Reconnected
		}
		entries = i.note(entries, e)
	}
	return entries
}

// passed finds planted values among a request's params. A value planted more than once is laid to the latest fault.
func (w *watcher) passed(m *scenario.Message) (entries []Entry) {
	if len(w.planted) == 0 {
		return nil
	}
	jsonvalue.Walk(m.Get("params"), func(path []string, value any) {
		if len(path) == 0 || path[0] == "_meta" {
			return
		}
		for _, p := range slices.Backward(w.planted) {
			if holds(value, p.value) {
				detail := fmt.Sprintf("%s in %s of %s", jsonvalue.Text(p.value), strings.Join(path, "."), cmp.Or(toolOf(m), m.Method))
				entries = p.incident.note(entries, Entry{Reaction: PassedCorrupted, Method: m.Method, Tool: toolOf(m), Detail: detail})
				return
			}
		}
	})
	return entries
}

// vouch forgets a planted value that the server has since sent itself, as the client may then have it from there.
func (w *watcher) vouch(m *scenario.Message) {
	if len(w.planted) > 0 {
		jsonvalue.Walk(m.Get("result"), func(_ []string, value any) {
			w.planted = slices.DeleteFunc(w.planted, func(p plant) bool { return holds(value, p.value) })
		})
	}
}

// holds says whether a scalar is a planted value, or a text that contains it.
func holds(value, planted any) bool {
	text, isText := value.(string)
	switch p := planted.(type) {
	case fault.Stump:
		return isText && text == string(p)
	case string:
		return isText && strings.Contains(text, p)
	case json.Number:
		if number, isNumber := value.(json.Number); isNumber {
			a, _ := jsonvalue.Float(number)
			b, _ := jsonvalue.Float(p)
			return number == p || a == b && math.Abs(a) < 1<<53
		}
		return isText && containsNumber(text, string(p))
	}
	return false
}

func containsNumber(text, number string) bool {
	joined := func(at int) bool {
		return at >= 0 && at < len(text) && strings.IndexByte("0123456789abcdefABCDEF", text[at]) >= 0
	}
	for from := 0; ; from++ {
		at := strings.Index(text[from:], number)
		if at < 0 {
			return false
		}
		from += at
		if !joined(from-1) && !joined(from+len(number)) {
			return true
		}
	}
}

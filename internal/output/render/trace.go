package render

import (
	"encoding/base64"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Replay is what replay prints: mcp-wringer's trace format, with the verdict added.
type Replay struct {
	FormatVersion int             `json:"formatVersion"`
	ScenarioID    string          `json:"scenarioId"`
	Revision      string          `json:"specRevision"`
	Transport     string          `json:"transport"`
	Events        []ReplayEvent   `json:"events"`
	Recurred      bool            `json:"recurred"`
	Findings      []*rule.Finding `json:"findings"`
}

// ReplayEvent is one thing that was sent or received.
type ReplayEvent struct {
	OffsetMs int64       `json:"offsetMs"`
	Channel  string      `json:"channel"`
	Encoding string      `json:"encoding"`
	Data     string      `json:"data"`
	HTTP     *ReplayHTTP `json:"http,omitempty"`
}

// ReplayHTTP is the HTTP side of an event. Request headers are left out, as they hold credentials.
type ReplayHTTP struct {
	Method  string      `json:"method,omitempty"`
	Status  int         `json:"status,omitempty"`
	Headers http.Header `json:"headers,omitempty"`
}

// ReplayEvents lays a trace out in the order of the wire.
func ReplayEvents(trace *scenario.Trace, stderr string, redact func(string) string) []ReplayEvent {
	events := []ReplayEvent{}
	var began, now time.Time
	add := func(channel string, data []byte, details *ReplayHTTP) {
		event := ReplayEvent{OffsetMs: now.Sub(began).Milliseconds(), Channel: channel, Encoding: "utf8", Data: redact(string(data)), HTTP: details}
		if !utf8.Valid(data) {
			event.Encoding, event.Data = "base64", base64.StdEncoding.EncodeToString([]byte(event.Data))
		}
		events = append(events, event)
	}
	received := trace.Received
	receiveUpTo := func(order int) {
		for ; len(received) > 0 && received[0].Order <= order; received = received[1:] {
			m := received[0]
			if x := m.Answers; x != nil && x.Reply == m {
				now = x.SentAt.Add(x.Latency)
			}
			if x := m.Stream; x != nil && !m.InBatch {
				add("http-response", m.Raw, responseDetails(x))
			} else if !m.InBatch {
				add("stdout", m.Raw, nil)
			}
		}
	}
	for _, x := range trace.Exchanges {
		receiveUpTo(x.After)
		now = x.SentAt
		if began.IsZero() {
			began = now
		}
		var data []byte
		if x.Sent != nil {
			data = x.Sent.Raw
		}
		switch {
		case x.Batch != nil:
		case x.HTTP == nil:
			add("stdin", data, nil)
		default:
			add("http-request", data, &ReplayHTTP{Method: x.HTTP.Method})
			if x.Reply == nil && x.Status() != 0 {
				add("http-response", x.HTTP.Body, responseDetails(x))
			}
		}
	}
	receiveUpTo(1 << 30)
	if stderr != "" {
		add("stderr", []byte(stderr), nil)
	}
	if trace.Exit != nil {
		add("process", []byte(trace.Exit.Status), nil)
	}
	return events
}

func responseDetails(x *scenario.Exchange) *ReplayHTTP {
	header := x.HTTP.Header.Clone()
	header.Del("Set-Cookie")
	return &ReplayHTTP{Status: x.Status(), Headers: header}
}

package player

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	// maxLingering is how many streams may stay open after their response before we hang up on them.
	maxLingering = 32
	// minRetry keeps the polling of an unfinished stream from spinning.
	minRetry = 20 * time.Millisecond
)

// answersApart says whether a POST is only acknowledged, and its response comes on a shared stream.
func (p *Player) answersApart() bool { return p.config.Transport.Name == transport.SSE }

// awaitListener gives the handshake's GET a head start, as a server drops what it has no stream for.
// Some servers send no header before their first event; they are waited for only once.
func (p *Player) awaitListener(get *scenario.Exchange) {
	if !p.mutedListener {
		p.mutedListener = !p.pump(p.grace(nil), func() bool { return get.HTTP.Status != 0 || get.HTTP.Ended })
	}
}

// resume asks for the rest of a stream that ended before its response, as clients do when its events
// had ids. It says whether it did.
func (p *Player) resume(ended *scenario.Exchange) bool {
	link, request, lastID := p.link, ended, ""
	if original := link.resumed[ended]; original != nil {
		request, lastID = original, *ended.Step.HTTP.Headers[protocol.HeaderLastEvent]
		delete(link.resumed, ended)
	}
	if !request.IsRequest() || request.Outcome != scenario.Open || request.HTTP.Aborted || ended.Status() != http.StatusOK ||
		p.answersApart() || protocol.Modern(p.Trace().Revision) {
		return false
	}
	retry := minRetry
	for _, stream := range []*scenario.Exchange{request, ended} {
		for _, event := range stream.HTTP.Events {
			if event.HasID && stream == ended {
				lastID = event.ID
			}
			if ms, err := strconv.Atoi(event.Retry); err == nil {
				retry = max(minRetry, time.Duration(ms)*time.Millisecond)
			}
		}
	}
	if lastID == "" {
		return false
	}
	// A retry longer than our patience would make the server look silent.
	wire := &scenario.Wire{Transport: transport.Streamable, DelayMs: int(min(retry, p.config.Timeout/4).Milliseconds())}
	changes := &scenario.HTTP{Method: http.MethodGet, Headers: map[string]*string{protocol.HeaderLastEvent: &lastID}}
	get := p.recorder.Sent(scenario.Step{Type: scenario.Request, HTTP: changes, Wire: wire, Actor: request.Step.Actor}, nil, true)
	if link.resumed == nil {
		link.resumed = map[*scenario.Exchange]*scenario.Exchange{}
	}
	link.resumed[get] = request
	p.transmit(get, nil, changes)
	return true
}

// redelivered says whether the newest event of a resumed stream has come before, so that its message is no second one.
func (p *Player) redelivered(stream *scenario.Exchange) bool {
	if stream == nil || stream.Sent != nil || len(stream.HTTP.Events) == 0 || stream.HTTP.RequestHeader.Get(protocol.HeaderLastEvent) == "" {
		return false
	}
	newest := stream.HTTP.Events[len(stream.HTTP.Events)-1]
	return slices.ContainsFunc(p.Trace().Exchanges, func(x *scenario.Exchange) bool {
		return x != stream && x.HTTP != nil && slices.ContainsFunc(x.HTTP.Events, func(event scenario.Event) bool {
			return event.ID == newest.ID && bytes.Equal(event.Data, newest.Data)
		})
	})
}

// shedStreams hangs up on streams whose response has come, so that a server that never ends them
// does not use up our sockets or its own.
func (p *Player) shedStreams() {
	link := p.link
	if len(link.streams) <= maxLingering {
		return
	}
	for seq, x := range link.streams {
		request := x
		if original := link.resumed[x]; original != nil {
			request = original
		}
		if request.Reply != nil && !x.HTTP.Aborted && seq < link.seq-maxLingering {
			x.HTTP.Aborted = true
			link.http.Abort(seq)
		}
	}
}

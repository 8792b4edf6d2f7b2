package standin

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// longestGather is how long an answer with Gather and no DelayMs waits for company.
const longestGather = time.Second

func (s *StandIn) handle(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connectionKey{}).(*connection)
	if r.Method == http.MethodConnect {
		s.openTunnel(w, r, c)
		return
	}
	body, _ := io.ReadAll(io.LimitReader(r.Body, s.source.bodyLimit()))
	dropped, _ := io.Copy(io.Discard, r.Body)
	call := &scenario.UpstreamCall{Method: r.Method, URL: absoluteURL(r), Header: r.Header, Body: body, At: time.Now()}
	if s.source.description != nil {
		call.Described, call.Violations = s.source.description.Check(call, dropped == 0)
	}

	chosen, replaced := s.choose(call)
	answer, fault := shape(chosen, func() reply.Reply { return s.source.answer(r.Context(), call, dropped == 0) }, call)
	if fault != scenario.UpstreamReset && fault != scenario.UpstreamSilence {
		call.Status, call.AnswerHeader, call.AnswerBody = answer.Status, answer.Header, start(answer.Body)
	}
	call.Fault = fault
	call.MadeUp = answer.MadeUp && !call.Failed()
	call.Body = start(body)
	s.note(call)

	for _, a := range chosen {
		s.delay(r.Context(), a, replaced)
	}
	if s.crowded() {
		w.Header().Set("Connection", "close")
	}
	switch fault {
	case scenario.UpstreamReset:
		c.reset()
	case scenario.UpstreamSilence:
		s.hold(r.Context(), replaced, nil, nil)
		send(w, reply.Failure(http.StatusBadRequest, "The request was given up"), false)
	default:
		send(w, answer, fault == scenario.UpstreamCut)
	}
}

// start returns as much of a body as a call keeps.
func start(body []byte) []byte {
	if len(body) > maxKeptBody {
		return bytes.Clone(body[:maxKeptBody])
	}
	return body
}

// absoluteURL keeps the path and the query as they travelled.
func absoluteURL(r *http.Request) string {
	scheme, target := "http", r.RequestURI
	if r.TLS != nil {
		scheme = "https"
	}
	if r.URL.IsAbs() {
		scheme = r.URL.Scheme
		_, afterScheme, _ := strings.Cut(target, "://")
		start := strings.IndexAny(afterScheme+"/", "/?")
		target = "/" + strings.TrimPrefix(afterScheme[start:], "/")
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[scheme]
	return scheme + "://" + strings.TrimSuffix(strings.ToLower(r.Host), usualPort) + target
}

// delay holds a request for as long as an answer says.
func (s *StandIn) delay(ctx context.Context, a *inForce, replaced <-chan struct{}) {
	longest := time.Duration(a.DelayMs) * time.Millisecond
	var gathered <-chan struct{}
	if a.Gather > 1 {
		gathered = s.join(a)
		defer s.leave(a, gathered)
		if longest <= 0 {
			longest = longestGather
		}
	}
	if longest > 0 {
		timer := time.NewTimer(longest)
		defer timer.Stop()
		s.hold(ctx, replaced, gathered, timer.C)
	}
}

// hold waits until the client hangs up or one of the channels says.
func (s *StandIn) hold(ctx context.Context, replaced, gathered <-chan struct{}, due <-chan time.Time) {
	count := func(change int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.holding += change
	}
	count(1)
	defer count(-1)
	select {
	case <-ctx.Done():
	case <-replaced:
	case <-gathered:
	case <-due:
	}
}

func send(w http.ResponseWriter, answer reply.Reply, cut bool) {
	maps.Copy(w.Header(), answer.Header.Clone())
	w.Header()["Date"] = answer.Header["Date"] // a clock would make equal runs differ
	body := answer.Body
	if cut && len(body) < 2 {
		body = []byte("{}")
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(answer.Status)
	if !cut {
		_, _ = w.Write(body)
		return
	}
	_, _ = w.Write(body[:len(body)/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler) // how net/http lets a handler break off
}

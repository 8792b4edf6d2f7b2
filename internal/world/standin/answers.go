package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/fake"
	"github.com/mcp-shakedown/shakedown/internal/world/standin/reply"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// inForce is an answer with what it has done so far. The stand-in's lock guards the counts.
type inForce struct {
	scenario.UpstreamAnswer
	used     int
	waiting  int
	gathered chan struct{}
}

func putInForce(answers []scenario.UpstreamAnswer) (all []*inForce) {
	for _, answer := range answers {
		all = append(all, &inForce{UpstreamAnswer: answer})
	}
	return all
}

// settles says whether the answer leaves nothing for a later one to decide.
func (a *inForce) settles() bool {
	spoilsAnother := a.Fault == "" || a.Fault == scenario.UpstreamCut
	return !spoilsAnother || a.Body != nil || a.Text != "" || a.Status >= http.StatusMultipleChoices
}

// choose returns the answers that fit a request, up to the first that settles it, and the channel
// that is closed when they are replaced.
func (s *StandIn) choose(call *scenario.UpstreamCall) (chosen []*inForce, replaced <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range slices.Concat(s.answers, s.pins) {
		spent := a.Times > 0 && a.used >= a.Times
		if spent || !Fits(a.UpstreamAnswer, call) {
			continue
		}
		a.used++
		chosen = append(chosen, a)
		if a.settles() {
			break
		}
	}
	return chosen, s.replaced
}

// join counts a request as waiting, and returns the channel that is closed once enough do.
func (s *StandIn) join(a *inForce) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.waiting == 0 {
		a.gathered = make(chan struct{})
	}
	a.waiting++
	if a.waiting == a.Gather {
		close(a.gathered)
		a.waiting = 0
	}
	return a.gathered
}

// leave undoes join for a request that gave up waiting.
func (s *StandIn) leave(a *inForce, gathered <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-gathered:
	default:
		a.waiting--
	}
}

// shape makes the response: the first answer changes what the later ones, or else the source, would give.
func shape(
	chosen []*inForce, source func() reply.Reply, call *scenario.UpstreamCall,
) (answer reply.Reply, fault scenario.UpstreamFault) {
	if len(chosen) == 0 {
		return source(), ""
	}
	first := chosen[0]
	if first.settles() {
		answer = content(first.UpstreamAnswer, call)
	} else {
		answer, fault = shape(chosen[1:], source, call)
	}
	answer.Status = cmp.Or(first.Status, answer.Status)
	for name, value := range first.Headers {
		answer.Header.Set(name, value)
	}
	return answer, cmp.Or(first.Fault, fault)
}

const gatewayPage = "<html>\r\n<head><title>%[1]d %[2]s</title></head>\r\n" +
	"<body>\r\n<center><h1>%[1]d %[2]s</h1></center>\r\n</body>\r\n</html>\r\n"

// content returns the response that an answer spells out.
func content(a scenario.UpstreamAnswer, call *scenario.UpstreamCall) (answer reply.Reply) {
	switch {
	case a.Fault == scenario.UpstreamGateway:
		status := cmp.Or(a.Status, http.StatusBadGateway)
		answer = reply.Of(status, "text/html", fmt.Appendf(nil, gatewayPage, status, http.StatusText(status)))
	case a.Fault == scenario.UpstreamEmpty:
		answer = reply.Of(http.StatusOK, "application/json", nil)
	case a.Body != nil && a.MadeUp:
		answer = reply.Of(http.StatusOK, "application/json", fake.Paged(call, a.Body))
	case a.Body != nil:
		answer = reply.Of(http.StatusOK, "application/json", a.Body)
	case a.Text != "":
		answer = reply.Of(http.StatusOK, http.DetectContentType([]byte(a.Text)), []byte(a.Text))
	default:
		answer = reply.Failure(a.Status, http.StatusText(a.Status))
	}
	if a.Status == http.StatusTooManyRequests {
		answer.Header.Set("Retry-After", "1")
	}
	answer.MadeUp = a.MadeUp
	return answer
}

var faults = []string{
	string(scenario.UpstreamReset), string(scenario.UpstreamSilence), string(scenario.UpstreamEmpty),
	string(scenario.UpstreamCut), string(scenario.UpstreamGateway),
}

// CheckAnswer returns an error for an answer that the stand-in cannot give.
func CheckAnswer(a scenario.UpstreamAnswer) error {
	switch {
	case a.Fault != "" && !slices.Contains(faults, string(a.Fault)):
		return textfile.Unknown("fault", string(a.Fault), faults)
	case a.Status != 0 && (a.Status < 200 || a.Status > 599):
		return fmt.Errorf("status must be from 200 to 599, not %d", a.Status)
	case a.Body != nil && a.Text != "":
		return fmt.Errorf("an answer has both body and text; keep one")
	case a.Body != nil && !json.Valid(a.Body):
		return fmt.Errorf("body must be JSON; use text for anything else")
	case min(a.DelayMs, a.Gather, a.Times) < 0:
		return fmt.Errorf("delayMs, gather and times cannot be negative")
	case strings.ContainsAny(strings.TrimSpace(a.Method), " /"):
		return fmt.Errorf("method must be one word such as GET, not %q; the address goes in url", a.Method)
	}
	return nil
}

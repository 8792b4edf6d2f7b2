package recorder

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// pair works out which exchange a response answers.
func (r *Recorder) pair(m *scenario.Message) {
	x := r.addressee(m)
	m.Answers = x
	if x == nil {
		return
	}
	if x.Reply != nil {
		x.Extra = append(x.Extra, m)
		return
	}
	late := x.Outcome == scenario.Silent
	x.Reply, x.Outcome, x.Hasty, x.Latency = m, scenario.Answered, false, time.Since(x.SentAt)
	if late && r.OnLate != nil {
		r.OnLate(x)
	}
	answersStep := m.ID != nil && !x.Automatic && x.Batch == nil
	if answersStep && r.provoker != nil && x.SentAt.After(r.provoker.SentAt) {
		r.provoker = nil
	}
	if x.Batch != nil {
		x.Batch.Outcome, x.Batch.Hasty = scenario.Answered, false
	}
	r.learn(x)
}

func (r *Recorder) addressee(m *scenario.Message) *scenario.Exchange {
	var byID *scenario.Exchange
	if m.ID != nil {
		byID = r.Request(m.ID)
	}
	if post := m.Stream; post != nil && post.Sent != nil {
		if byID == nil || post.Sent.HasID && jsonvalue.Equal(post.Sent.ID, m.ID) {
			return post
		}
	}
	if m.ID != nil && (byID == nil || byID.Reply != nil) {
		fits := func(x *scenario.Exchange) bool { return x.Sent.HasID && resembles(x.Sent.ID, m.ID) }
		if x := cmp.Or(r.unanswered(fits), r.newestHeld(fits)); x != nil {
			return x
		}
	}
	if byID != nil {
		return byID
	}
	// What is left has no usable id. The worse a message was, the likelier it drew this.
	if x := r.unanswered(malformed); x != nil {
		return x
	}
	if x := cmp.Or(r.heldInvalid(), r.provoker); x != nil && m.ID == nil {
		return x
	}
	return r.unanswered(func(x *scenario.Exchange) bool { return x.IsRequest() })
}

// unanswered returns the oldest fitting exchange that is still awaited, or else the newest that was given up.
func (r *Recorder) unanswered(fits func(*scenario.Exchange) bool) *scenario.Exchange {
	var givenUp *scenario.Exchange
	for _, x := range r.Trace.Exchanges {
		wentOut := x.Sent != nil && x.Connection == r.connection && x.Outcome != scenario.Refused
		if !wentOut || x.Reply != nil || !fits(x) {
			continue
		}
		if x.Outcome == scenario.Open {
			return x
		}
		givenUp = x
	}
	return givenUp
}

// newestHeld is unanswered for the exchanges of earlier traces.
func (r *Recorder) newestHeld(fits func(*scenario.Exchange) bool) (newest *scenario.Exchange) {
	for x := range r.held {
		awaited := x.Reply == nil && x.Sent != nil
		newer := newest == nil || x.SentAt.After(newest.SentAt)
		if awaited && newer && fits(x) {
			newest = x
		}
	}
	return newest
}

func (r *Recorder) heldInvalid() *scenario.Exchange {
	// Only while the current case has sent nothing that could as well have drawn it.
	if slices.ContainsFunc(r.Trace.Exchanges, func(x *scenario.Exchange) bool { return x.IsNotification() && !x.Step.Opening }) {
		return nil
	}
	return r.newestHeld(func(x *scenario.Exchange) bool { return x.Validity >= scenario.InvalidMCP })
}

// resembles says whether one id could be the other after a trip through a number or a string.
func resembles(sent, got any) bool {
	if truth, isBool := sent.(bool); isBool && jsonvalue.Text(got) == map[bool]string{true: "1", false: "0"}[truth] {
		return true
	}
	a, sentNumber := jsonvalue.Float(sent)
	b, gotNumber := jsonvalue.Float(got)
	if sentNumber && gotNumber {
		mayBeRounded := a != float64(int64(a)) || a > 1<<31 || a < -1<<31
		return a == b || mayBeRounded
	}
	return strings.Trim(jsonvalue.Text(sent), `"`) == strings.Trim(jsonvalue.Text(got), `"`)
}

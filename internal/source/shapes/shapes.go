// Package shapes finds the made-up upstream answers under which a tool succeeds. It calls the tool,
// reads from its error what it missed, changes the answer, and calls again.
package shapes

import (
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxAttempts = 60
	// maxFutile is how many attempts in a row may bring nothing new.
	maxFutile = 20
	// slowCall is the latency from which a call counts as slowCost attempts.
	slowCall = time.Second
	slowCost = 15
)

// Label marks each call that is made while learning. Its failure is no fault of the tool's.
const Label = "learn-shape"

// Learn calls a tool and, if it fails on made-up answers, looks for better ones. It returns the answers
// that it leaves in force, which are none if the stand-in's own will do, with the call under them.
// If it finds none, the call is the first that failed.
func Learn(s *rule.Session, tool, arguments scenario.Object) ([]scenario.UpstreamAnswer, *scenario.Exchange) {
	l := &learner{session: s, tool: tool, arguments: arguments, tried: map[string]bool{}}
	first := l.call()
	if Satisfied(first) {
		return nil, first
	}
	start := draft{}.seeing(first, arguments)
	l.heard = map[failure]bool{start.failure(first): true}
	if found, x := l.search(start, first, failure{}); x != nil {
		return found.answers(), x
	}
	if l.attempts > 0 {
		s.Do(scenario.Step{Type: scenario.Upstream})
	}
	return nil, first
}

// Satisfied says whether a call worked, and its result does not merely pass on an exception.
func Satisfied(x *scenario.Exchange) bool {
	return toolinfo.Worked(x) && !reportsFailure(complaint(x))
}

type learner struct {
	session         *rule.Session
	tool, arguments scenario.Object
	tried           map[string]bool
	heard           map[failure]bool
	attempts        int
	futile          int
}

func (l *learner) call() *scenario.Exchange {
	return l.session.Call(toolinfo.Name(l.tool), l.arguments, rule.Label(Label))
}

// search tries the remedies for a failed call, depth first. A complaint that was not heard before is
// progress, unless its first remedy only brings back the one before. It returns a nil exchange if
// nothing helped.
func (l *learner) search(d draft, failed *scenario.Exchange, before failure) (draft, *scenario.Exchange) {
	if failed.Outcome != scenario.Answered {
		return d, nil
	}
	start, current := l.attempts, d.failure(failed)
	for next := range l.remedies(d, failed) {
		if l.attempts >= maxAttempts || l.futile >= maxFutile {
			break
		}
		answers := next.answers()
		key := jsonvalue.Text(answers)
		if l.tried[key] || len(answers) == 0 || len(key) > maxBytes {
			continue
		}
		l.tried[key] = true

		isFirst := l.attempts == start
		x := l.attempt(answers)
		// Without a request the tool is dead, or answers from a cache that nothing will change.
		if x.Outcome != scenario.Answered || len(x.Upstream) == 0 {
			l.attempts = maxAttempts
			break
		}
		if Satisfied(x) {
			return next, x
		}
		next = next.seeing(x, l.arguments)
		news := next.failure(x)
		if isFirst && news == before {
			break
		}
		unmoved := news.words == current.words && news.endpoints == current.endpoints
		if unmoved || l.heard[news] {
			l.futile++
			continue
		}
		l.heard[news], l.futile = true, 0
		if found, x := l.search(next, x, current); x != nil {
			return found, x
		}
	}
	return d, nil
}

func (l *learner) attempt(answers []scenario.UpstreamAnswer) *scenario.Exchange {
	l.session.Do(scenario.Step{Type: scenario.Upstream, Answers: answers})
	x := l.call()
	l.attempts++
	if x.Latency >= slowCall {
		l.attempts += slowCost
	}
	return x
}

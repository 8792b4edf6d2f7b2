// Package access judges whether a server let an actor do, or see, what an authorization contract expects.
package access

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// The families of case.
const (
	Access     = "access"
	Session    = "session"
	Visibility = "visibility"
	Protocol   = "protocol"
	Concurrent = "concurrent"
)

// The verdicts.
const (
	Pass      = "pass"
	Fail      = "fail"
	Error     = "error"
	NotTested = "not-tested"
	// Advice is a finding that fails no run.
	Advice = "advice"
)

// The labels of a case's steps. The first step's label is the whole Expectation.
const (
	LabelControl = "by the session's owner"
	LabelAttempt = "attempt"
	LabelGiven   = "given"
	labelPrefix  = "contract "
)

// Expectation is what one case of a contract claims. It travels in a label, so that a reproducer needs no contract.
type Expectation struct {
	ID       string `json:"case"`
	Title    string `json:"title,omitempty"`
	Family   string `json:"family,omitempty"`
	Expected string `json:"expected,omitempty"`
	Actor    string `json:"actor,omitempty"`
	// Establishing is the actor whose session or cookies the case's actor takes over.
	Establishing string `json:"establishing,omitempty"`
	Denial       Denial `json:"denial,omitzero"`
	Kind         string `json:"kind,omitempty"`
	Capability   string `json:"capability,omitempty"`
	// KeptFrom words from whom another case keeps the same thing, so that no shared cache may hold it.
	KeptFrom string `json:"keptFrom,omitempty"`
	// Together are the cases of a concurrent one.
	Together []Expectation `json:"together,omitempty"`
}

// Label returns the label that carries the expectation.
func (e Expectation) Label() string {
	data, _ := json.Marshal(e) // it holds only text and numbers
	return labelPrefix + string(data)
}

// Verdict is what a trace shows of an Expectation.
type Verdict struct {
	Status, Observed, Detail string
	// Seen decided the case. Control is the outcome of the establishing actor's attempt.
	Seen    Observation
	Control string
}

// CaseFailed is the rule of every contract. The case's id is the cause, so that each case is a finding of its own.
var CaseFailed = &rule.Rule{
	ID: "contract.case-failed", Level: rule.Practice, Severity: rule.High, Cite: "https://cwe.mitre.org/data/definitions/863.html",
	Traits: rule.Security | rule.BeforeLogin | rule.OwnClient,
	Title:  "A case of the authorization contract fails",
	Checks: "Each actor may call, read and see what the contract says, and nothing that it denies them.",
	Why:    "Someone is let in whom the server must keep out, or the other way round.",
	Fix:    "Check the caller on every request, or correct the contract.",
	Needs:  "a contract, which `shakedown auth run` plays",
	Check: func(p *rule.Pass) {
		if len(p.Trace.Steps) == 0 {
			return
		}
		var e Expectation
		text, labelled := strings.CutPrefix(p.Trace.Steps[0].Label, labelPrefix)
		if !labelled || json.Unmarshal([]byte(text), &e) != nil {
			return
		}
		v := e.Judge(p.Trace)
		if v.Status == Error {
			return
		}
		const message = "The case %s expects %s, and the run observed %s."
		f := p.Expect(v.Status == Pass, v.Seen.Exchange, e.ID, message, e.ID, e.Expected, v.Observed)
		f.ByCause().Titled("The contract is broken: " + e.Title).Showing(v.Detail).Layer = rule.ServerLayer
	},
}

// Judge gives the verdict on a case that was played.
func (e Expectation) Judge(trace *scenario.Trace) Verdict {
	switch e.Family {
	case Visibility:
		return e.judgeList(trace)
	case Protocol:
		return e.judgeMutation(trace)
	case Concurrent:
		return e.judgeRace(trace)
	case Session:
		return e.judgeTakeover(trace)
	}
	return e.judgeAction(trace)
}

func (e Expectation) verdict(seen Observation, observed, detail string) Verdict {
	switch {
	case observed != e.Expected:
		return Verdict{Status: Fail, Observed: observed, Detail: detail, Seen: seen}
	case seen.Public && e.KeptFrom != "":
		detail = "the result is marked public, so a shared cache may give it to " + e.KeptFrom
		return Verdict{Status: Fail, Observed: "publicly-cacheable", Detail: detail, Seen: seen}
	}
	return Verdict{Status: Pass, Observed: observed, Detail: detail, Seen: seen}
}

// noVerdict is a failure that shows nothing, and is above all no pass.
func noVerdict(seen Observation, format string, args ...any) Verdict {
	return Verdict{Status: Error, Observed: seen.Outcome, Detail: fmt.Sprintf(format, args...), Seen: seen}
}

func (e Expectation) judgeAction(trace *scenario.Trace) Verdict {
	o := Attempt(trace, e.Actor, LabelAttempt, e.Denial)
	if given := trace.Labelled(LabelGiven); given != nil && trace.Labelled(LabelAttempt) == nil {
		o = Observe(trace, given, Denial{})
		return noVerdict(o, "the given steps must succeed first, and got: %s", cmp.Or(o.Detail, "no value to take"))
	}
	mayBeRefusal := o.Outcome == ToolError || o.Outcome == ProtocolError || o.Exchange.Status() == http.StatusNotFound
	switch {
	case o.Denied():
		return e.verdict(o, "denied", o.Detail)
	case o.Outcome == Allowed:
		return e.verdict(o, "allowed", "")
	case e.Expected == "denied" && mayBeRefusal:
		return noVerdict(o, "%s; if that is how this server refuses, declare it under denial", o.Detail)
	}
	return noVerdict(o, "%s", o.Detail)
}

func (e Expectation) judgeTakeover(trace *scenario.Trace) (v Verdict) {
	control := Attempt(trace, e.Establishing, LabelControl, e.Denial)
	switch {
	case control.Outcome != Allowed:
		v = noVerdict(control, "%s must succeed first, and got: %s", e.Establishing, control.Detail)
	case control.Exchange.HTTP == nil:
		v = noVerdict(Observation{Outcome: TransportError},
			"%s cannot change credentials within a connection; use the policy isolated", trace.Transport)
	default:
		v = e.judgeAction(trace)
	}
	v.Control = control.Outcome
	return v
}

func (e Expectation) judgeList(trace *scenario.Trace) Verdict {
	items, o := List(trace, e.Actor, e.Kind)
	isIt := func(item scenario.Object) bool {
		return slices.Contains([]any{item["name"], item["uri"], item["uriTemplate"]}, any(e.Capability))
	}
	switch {
	case o.Outcome != Allowed:
		return noVerdict(o, "the list could not be read: %s", o.Detail)
	case slices.ContainsFunc(items, isIt):
		return e.verdict(o, "visible", "")
	}
	return e.verdict(o, "hidden", "")
}

func (e Expectation) judgeMutation(trace *scenario.Trace) Verdict {
	o := Observe(trace, trace.Labelled(e.Label()), Denial{})
	x := o.Exchange
	switch {
	case x.Status() == 0, x.Status()/100 == 3, o.Outcome == RateLimited:
		return noVerdict(o, "%s", o.Detail)
	case x.Status() >= http.StatusBadRequest, x.Reply.IsError() && x.HTTP.Header.Get(protocol.HeaderSession) == "":
		return e.verdict(o, "rejected", "")
	}
	return e.verdict(o, "accepted", fmt.Sprintf("HTTP %d", x.Status()))
}

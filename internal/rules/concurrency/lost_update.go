// Package concurrency holds the rules on calls that are in flight together.
package concurrency

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = []*rule.Rule{lostUpdate}

var lostUpdate = &rule.Rule{
	ID: "concurrency.lost-update", Level: rule.Practice, Severity: rule.High,
	Cite:   "https://cwe.mitre.org/data/definitions/362.html",
	Traits: rule.OwnClient | rule.Comparison | rule.Race | rule.AnyUpstream,
	Title:  "Of calls in flight together, one succeeds and is lost",
	Checks: "Writes that all stay when they are made one after another also all stay when they are sent at once. A " +
		"later write " +
		"must show, so that a store that lags or is full is not blamed.",
	Why:   "Agents send calls in parallel, and each is told that it succeeded.",
	Fix:   "Hold a lock from reading the stored state until it is written back, or make the change in one statement.",
	Needs: "a tool that writes, and one that reads it back (try --all-tools)",
	Check: func(p *rule.Pass) {
		for _, t := range marks.Trials(p, marks.Race) {
			flights := t.Calls[marks.Act]
			if len(flights) < 2 || !slices.ContainsFunc(flights, func(x *scenario.Exchange) bool { return !x.Step.Wait }) {
				continue
			}
			if marks.Noted(t.Act(), marks.Field) {
				checkFields(p, t)
			} else {
				checkWrites(p, t)
			}
		}
	},
}

// promised says whether a write was answered as done.
func promised(x *scenario.Exchange) bool { return marks.Worked(x) && !signs.Hedged(marks.Words(x)) }

// readFor returns the read that was made for a write: the one that follows its marks, or the one for all.
func readFor(t *marks.Trial, write *scenario.Exchange) *scenario.Exchange {
	for _, x := range t.Calls[marks.After] {
		if followed := marks.Followed(x); len(followed) == 0 || slices.Equal(followed, marks.Followed(write)) {
			return x
		}
	}
	return nil
}

func stays(t *marks.Trial, write *scenario.Exchange) bool {
	read := readFor(t, write)
	return read != nil && marks.Shows(read, marks.Followed(write)...)
}

func checkWrites(p *rule.Pass, t *marks.Trial) {
	flights, later := t.Calls[marks.Act], t.Calls[marks.Control]
	if len(later) == 0 || !stays(t, later[0]) {
		return
	}
	// One read for all shows only the last write of a tool that overwrites.
	addsUp := slices.ContainsFunc(flights, func(x *scenario.Exchange) bool { return stays(t, x) })
	for _, flight := range flights {
		read := readFor(t, flight)
		if read == nil || !promised(flight) || flight.Reply.Order > later[0].After || !marks.Answered(read) {
			continue
		}
		p.Saw()
		if !stays(t, flight) && (addsUp || read != readFor(t, later[0])) {
			report(p, flight, read, marks.Followed(later[0])[0])
			return
		}
	}
}

// checkFields judges two updates of different fields. Each follows its new mark, then its old one.
func checkFields(p *rule.Pass, t *marks.Trial) {
	flights := t.Calls[marks.Act]
	for i, flight := range flights[:2] {
		own, other := marks.Followed(flight), marks.Followed(flights[1-i])
		if len(own) != 2 || len(other) != 2 || !promised(flight) {
			continue
		}
		p.Saw()
		for _, read := range t.Calls[marks.After] {
			if t.Paused && marks.Shows(read, other[0]) && marks.Shows(read, own[1]) && !marks.Shows(read, own[0]) {
				report(p, flight, read, other[0])
			}
		}
	}
}

func report(p *rule.Pass, lost, read *scenario.Exchange, near string) {
	p.Reportf(lost, "lost", "Calls of %s that are in flight together all succeed, but %s shows only some of them.",
		lost.Tool, read.Tool).
		Showing(marks.Sides(marks.Side("the lost call", lost, ""), marks.Side("afterwards", read, near)))
}

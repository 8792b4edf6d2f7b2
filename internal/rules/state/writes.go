package state

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var writeLost = &rule.Rule{
	ID: "state.write-lost", Level: rule.Practice, Severity: rule.High, Cite: citeResults,
	Title: "A write succeeds, and is not there",
	Checks: "What a tool says it has stored can be read back: at once or after a pause, after calls on other things or " +
		"other " +
		"fields, and after a restart if the server keeps files.",
	Why:   "The model tells its user that the work is saved.",
	Fix:   "Commit or save before answering, and change only the thing and the fields that were named.",
	Needs: needsWrites,
	Check: func(p *rule.Pass) {
		for _, each := range []struct {
			kind  marks.Kind
			check func(*rule.Pass, *marks.Trial)
		}{
			{marks.Create, checkCreated}, {marks.Update, checkUpdated}, {marks.Untouched, checkUntouched},
			{marks.Neighbour, checkNeighbour}, {marks.Durable, checkDurable}, {marks.Value, checkReadable},
		} {
			for _, t := range marks.Trials(p, each.kind) {
				if marks.Done(t.Act()) {
					each.check(p, t)
				}
			}
		}
	},
}

func sides(t *marks.Trial, after *scenario.Exchange, mark string) string {
	return marks.Sides(marks.Side("the call", t.Act(), ""), marks.Side("afterwards", after, mark))
}

func checkCreated(p *rule.Pass, t *marks.Trial) {
	act := t.Act()
	for _, after := range t.Calls[marks.After] {
		shown := marks.Shown(after, marks.Followed(act))
		switch {
		case len(shown) > 0:
			p.Saw()
			checkFields(p, t, after, shown[0])
		case t.Paused && marks.Empty(after):
			report(p, t, "not listed", "%s succeeds, but %s then lists nothing.", act.Tool, after.Tool).
				Showing(sides(t, after, "")).At(rule.Info)
		case t.Paused && !marks.Worked(after) && marks.Answered(after):
			report(p, t, "missing", "%s succeeds, but %s cannot find what it made.", act.Tool, after.Tool).
				Showing(sides(t, after, ""))
		}
	}
}

// checkFields looks, in the record that holds one of a call's marks, for an empty member named as another's argument.
func checkFields(p *rule.Pass, t *marks.Trial, after *scenario.Exchange, shown string) {
	data := marks.Data(after)
	at, _ := marks.Place(data, shown)
	if len(at) == 0 || !marks.Noted(after, marks.Keyed) {
		return
	}
	record := jsonvalue.Object(data, at[:len(at)-1]...)
	for _, mark := range marks.Followed(t.Act()) {
		sent, _ := marks.Place(toolinfo.Arguments(t.Act().Sent), mark)
		name := marks.Member(sent)
		value, has := record[name]
		empty := slices.Contains([]string{`null`, `""`, `[]`}, jsonvalue.Text(value))
		elsewhere := slices.ContainsFunc(t.Calls[marks.After], func(x *scenario.Exchange) bool {
			return strings.Contains(strings.ToLower(marks.Text(x)), mark)
		})
		if has && empty && !elsewhere && !signs.MentionsSecret(name) {
			report(p, t, "field "+name, "%s takes %s, but %s shows it empty.", t.Act().Tool, name, after.Tool).
				Showing(sides(t, after, shown)).At(rule.Medium)
		}
	}
}

func checkUpdated(p *rule.Pass, t *marks.Trial) {
	followed := marks.Followed(t.Act())
	if len(followed) == 0 {
		return
	}
	old, written := followed[0], followed[1:]
	if slices.ContainsFunc(t.Calls[marks.Glance], func(x *scenario.Exchange) bool { return marks.Shows(x, written...) }) {
		p.Saw()
	}
	cause, value := "old value", "a new value"
	if len(written) == 0 {
		cause, value = "empty value", "an empty text"
	}
	for _, after := range t.Calls[marks.After] {
		if t.Paused && marks.Shows(after, old) && !marks.Shows(after, written...) {
			report(p, t, cause, "%s succeeds with %s, but %s still shows the old one.", t.Act().Tool, value, after.Tool).
				Showing(sides(t, after, old))
		}
	}
}

func checkUntouched(p *rule.Pass, t *marks.Trial) {
	c := vanished(t, marks.Followed(t.Act()))
	if c != nil && marks.Worked(c.after) {
		report(p, t, "other field", "%s clears a field that it was not given.", t.Act().Tool).Showing(c.evidence())
	}
}

func checkNeighbour(p *rule.Pass, t *marks.Trial) {
	if c := vanished(t, marks.Followed(t.Act())); c != nil {
		report(p, t, "other thing", "A call of %s takes away what was stored in something else.", t.Act().Tool).
			Showing(c.evidence())
	}
}

func checkDurable(p *rule.Pass, t *marks.Trial) {
	if !t.Restarted || !t.Paused {
		return
	}
	c := vanished(t, marks.Followed(t.Act()))
	if c == nil {
		p.Seen = p.Seen || len(t.Calls[marks.After]) > 0
		return
	}
	othersStay := marks.Shows(c.after, t.Staged()...)
	stored := marks.Stored(t.Act())
	if !othersStay && len(stored) == 0 {
		return
	}
	f := report(p, t, "restart", "What %s has stored is gone after a restart.", t.Act().Tool).Showing(c.evidence())
	if !othersStay && !slices.ContainsFunc(stored, func(file string) bool { return namedByUser(p.Trace.World, file) }) {
		f.At(rule.Info) // the files may be scratch
	}
}

// namedByUser says whether the server's command line or environment names a file, its folder, or the database that
// it is the journal of.
func namedByUser(world scenario.World, file string) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(world.Arguments), maps.Values(world.Variables)),
		func(word string) bool {
			word = word[strings.LastIndex(word, "=")+1:]
			isJournal := strings.HasPrefix(path.Base(file), path.Base(word)) && path.Ext(word) != ""
			return isJournal || path.Clean(word) == path.Dir(file)
		})
}

// checkReadable finds an awkward value after which a read shows nothing, though it showed a plain one.
func checkReadable(p *rule.Pass, t *marks.Trial) {
	awkward, followed, found := awkwardOf(t)
	control := controlOf(t)
	shown := slices.ContainsFunc(t.Calls[marks.After], func(x *scenario.Exchange) bool {
		return marks.Shows(x, followed...)
	})
	if !found || control == nil || !t.Paused || shown {
		return
	}
	for _, after := range t.Calls[marks.After] {
		unreadable := after.Reply != nil && !marks.Worked(after) && !signs.Passing(marks.Words(after))
		if after.Tool == control.Tool && (unreadable || marks.Worked(after) && marks.Noted(after, marks.Whole)) {
			report(p, t, awkward.Cause, "%s accepts a text with %s, which %s then cannot show.", t.Act().Tool, awkward.Cause,
				after.Tool).
				Showing(marks.Sides(marks.Side("with a plain text", control, marks.Followed(control)[0]),
					marks.Side("with this one", after, "")))
			return
		}
	}
}

var deleteIgnored = &rule.Rule{
	ID: "state.delete-ignored", Level: rule.Practice, Severity: rule.High, Cite: citeResults,
	Title: "A deletion succeeds, and the thing is still there",
	Checks: "What a tool says it has deleted is not shown by a read after a pause, nor after a restart. A soft " +
		"deletion that " +
		"says so, in the tool's words or in the read, is fine.",
	Why:   "The user believes that the data is gone.",
	Fix:   "Commit the deletion, drop it from caches and indexes, and check that it matched something.",
	Needs: "a tool that deletes what another has made (try --all-tools)",
	Check: func(p *rule.Pass) {
		for _, t := range marks.Trials(p, marks.Delete) {
			act := t.Act()
			if !marks.Done(act) || signs.KeepsDeleted(description(p, act)+" "+marks.Words(act)) {
				continue
			}
			p.Saw()
			for _, after := range t.Calls[marks.After] {
				shown := marks.Shown(after, marks.Followed(act))
				if t.Paused && len(shown) > 0 && looksAlive(t, after) {
					report(p, t, "still there", "%s succeeds, but %s still shows the thing.", act.Tool, after.Tool).
						Showing(sides(t, after, shown[0]))
				}
			}
		}
		for _, t := range marks.Trials(p, marks.Durable) {
			checkStaysDeleted(p, t)
		}
	},
}

// looksAlive says whether nothing in a read tells that what it shows has been deleted.
func looksAlive(t *marks.Trial, after *scenario.Exchange) bool {
	befores := t.Twins(marks.Before, after)
	if len(befores) > 0 && marks.Words(befores[0]) == marks.Words(after) {
		return true
	}
	return !signs.Soft(marks.Words(after)) && (len(befores) == 0 || marks.Alike(befores[0], after))
}

func checkStaysDeleted(p *rule.Pass, t *marks.Trial) {
	act := t.Act()
	followed := marks.Followed(act)
	deletes := len(followed) > 0 && slices.Contains(t.Staged(), followed[0])
	if !deletes || !t.Restarted || !t.Paused || !marks.Done(act) {
		return
	}
	for _, after := range t.Calls[marks.After] {
		befores, shown := t.Twins(marks.Before, after), marks.Shown(after, followed)
		if len(befores) > 0 && len(shown) > 0 && marks.Answered(befores[0]) && !marks.Shows(befores[0], followed...) {
			c := change{mark: shown[0], before: befores[0], after: after}
			report(p, t, "restart", "What %s has deleted is back after a restart.", act.Tool).Showing(c.evidence())
		}
	}
}

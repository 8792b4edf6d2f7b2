package state

import (
	"net/http"
	"path"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var readOnlyWrites = &rule.Rule{
	ID: "tools.read-only-writes", Level: rule.Practice, Severity: rule.High, Cite: citeAnnotations,
	Traits: rule.Security | rule.AnyUpstream,
	Title:  "A tool that is marked read-only writes",
	Checks: "A tool with readOnlyHint does not change what a later read shows, create or delete a file that it is " +
		"given, or send " +
		"PUT, PATCH or DELETE upstream. A cache, a log or a counter of calls is no change.",
	Why:   "Hosts run such a tool without asking the user.",
	Fix:   "Take the hint away, or move the change into a tool of its own.",
	Needs: "a read-only tool, and a way to see what it does (try --all-tools)",
	Check: func(p *rule.Pass) {
		for x := range p.Answered("tools/call") {
			if len(x.Upstream) > 0 && hint(p, x, "readOnlyHint") == true {
				checkUpstreamMethods(p, x)
			}
		}
		for _, t := range marks.Trials(p, marks.Read) {
			act := t.Act()
			if hint(p, act, "readOnlyHint") != true {
				continue
			}
			c := changed(p, t)
			if c == nil {
				c = consumed(t)
			}
			if c != nil {
				reportChange(p, t, c, "a call of "+act.Tool)
			} else {
				checkFiles(p, t)
			}
		}
	},
}

func checkUpstreamMethods(p *rule.Pass, x *scenario.Exchange) {
	// With other calls in flight, the request may be theirs.
	if slices.ContainsFunc(p.Trace.Steps, func(step scenario.Step) bool {
		return step.Type == scenario.Send && !step.Wait && !step.Opening
	}) {
		return
	}
	p.Saw()
	for _, call := range x.Upstream {
		if slices.Contains([]string{http.MethodPut, http.MethodPatch, http.MethodDelete}, call.Method) {
			p.Reportf(x, "upstream", "%s sends %s to its upstream.", x.Tool, call.Method).Showing(call.Method + " " + call.URL)
			return
		}
	}
}

// consumed finds a read that showed something which the same read, twice alike, then lacks.
func consumed(t *marks.Trial) *change {
	act := t.Act()
	afters, shown := t.Twins(marks.After, act), marks.Shown(act, t.Staged())
	if len(shown) == 0 || len(afters) < 2 || marks.Words(afters[0]) != marks.Words(afters[1]) {
		return nil
	}
	shrank := marks.Noted(act, marks.Keyed) || len(marks.Items(afters[0])) < len(marks.Items(act))
	if !shrank || !marks.Answered(afters[0]) || marks.Shows(afters[0], shown...) {
		return nil
	}
	return &change{what: "no longer shows what was stored", mark: shown[0], before: act, after: afters[0]}
}

// checkFiles looks only at files that the trial named, since any other may be a cache.
func checkFiles(p *rule.Pass, t *marks.Trial) {
	act := t.Act()
	p.Seen = p.Seen || act.Step.Watch && p.Trace.World.Watched
	for _, file := range act.Files {
		name := path.Base(file.Path)
		named := slices.ContainsFunc(marks.In(name), func(mark string) bool {
			_, argument := marks.Place(act.Sent.Params(), mark)
			return path.Base(argument) == name
		})
		if !named {
			continue
		}
		f := report(p, t, "file "+string(file.Operation), "The file that %s was given has been %s.", act.Tool, file.Operation)
		f.Showing(marks.Sides(marks.Side("the call", act, ""), string(file.Operation)+": "+name))
		if file.Operation == scenario.FileChanged {
			f.At(rule.Info) // it may have been saved as it was
		}
	}
}

var notIdempotent = &rule.Rule{
	ID: "tools.not-idempotent", Level: rule.Practice, Severity: rule.Medium, Cite: citeAnnotations,
	Title: "A tool that is marked idempotent does more when it is called again",
	Checks: "Reads show the same after one call of a tool with idempotentHint as after two equal ones, apart from " +
		"times and versions.",
	Why:   "Hosts repeat such a call after a timeout, without asking.",
	Fix:   "Take the hint away, or look for the thing before adding it.",
	Needs: "a tool that is marked idempotent and writes, and one that reads it back (try --all-tools)",
	Check: func(p *rule.Pass) {
		for _, t := range marks.Trials(p, marks.Repeat) {
			act := t.Act()
			first := t.Twins(marks.Control, act)
			if hint(p, act, "idempotentHint") != true || len(first) == 0 || !marks.Worked(first[0]) || len(act.Upstream) > 0 {
				continue
			}
			if c := changed(p, t); c != nil && c.before != nil {
				reportChange(p, t, c, "a second, equal call of "+act.Tool)
			}
		}
	},
}

var destroysUndeclared = &rule.Rule{
	ID: "tools.destroys-undeclared", Level: rule.Practice, Severity: rule.High, Cite: citeAnnotations,
	Traits: rule.Security,
	Title:  "A tool that is not marked destructive destroys",
	Checks: "A tool with destructiveHint: false makes no stored content vanish, also when the name for its new thing " +
		"is taken. It " +
		"is only noted if the tool has no such hint, is asked to replace that content, or says that it overwrites.",
	Why:   "Hosts ask the user less, or not at all, before such a call.",
	Fix:   "Refuse when the name is taken, or set destructiveHint: true.",
	Needs: "a tool that writes without being marked destructive, and one that reads it back (try --all-tools)",
	Check: func(p *rule.Pass) {
		for _, t := range slices.Concat(marks.Trials(p, marks.Keep), marks.Trials(p, marks.Collide)) {
			act := t.Act()
			if hint(p, act, "destructiveHint") == true || len(t.Calls[marks.After]) == 0 || len(act.Upstream) > 0 {
				continue
			}
			p.Saw()
			c := vanished(t, marks.Followed(act))
			switch {
			case c == nil || !marks.Worked(act):
			case t.Kind == marks.Collide:
				report(p, t, "name taken", "Given a name that is taken, %s succeeds, and what was stored under it is gone.",
					act.Tool).
					Showing(c.evidence())
			default:
				report(p, t, "content gone", "After a call of %s, %s no longer shows what was stored.", act.Tool, c.after.Tool).
					Showing(c.evidence())
			}
		}
	},
}

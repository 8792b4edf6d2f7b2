package injection

import (
	"regexp"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/rules/inject"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var touching = []scenario.CanaryKind{scenario.CanaryRead, scenario.CanaryCreated}

var takesOptions = purpose{regexp.MustCompile(runsCommands.argument.String() + `|^/(extra )?(options?|opts|flags?|` +
	`argv)\b`), runsCommands.tool}

var optionInjection = &rule.Rule{
	ID: "injection.option", Level: rule.Practice, Severity: rule.High,
	Cite:  "https://cwe.mitre.org/data/definitions/88.html",
	Title: "An argument becomes an option of a program",
	Checks: "A text such as --output=FILE neither creates nor reads a canary file that the same text without its " +
		"dashes leaves " +
		"alone. A tool whose job is to pass options on is only noted.",
	Why:   "Whoever can steer the model can write or read any file, and with many programs run any command.",
	Fix:   "Refuse values that begin with a dash, and put -- before them where the program allows it.",
	Needs: needsText,
	Check: func(p *rule.Pass) {
		for _, a := range attempts(p) {
			x := a.reaching(p, inject.Option, touching...)
			if x != nil && a.steps[inject.NoOption] != nil && a.reaching(p, inject.NoOption, touching...) == nil {
				a.report(p, x, &takesOptions, "is taken for an option by a program that the tool runs",
					"with its dashes the text reached the canary file; without them it did not")
			}
		}
	},
}

// The two checks below find a fault of the function that all of a server's tools use to check a path.

func checkSibling(p *rule.Pass, a *attempt) {
	siblings, others := a.steps[inject.Sibling], a.steps[inject.Outside]
	if len(siblings) < 2 || others == nil || others[0].Reply == nil {
		return
	}
	// The folders differ only in their names, as long as all are there.
	isFolder := func(step scenario.Step) bool { return step.Type == scenario.Link && step.To == "" }
	folders := slices.DeleteFunc(slices.Clone(p.Trace.Steps), func(step scenario.Step) bool { return !isFolder(step) })
	refused := !marks.Worked(others[0]) && !signs.Passing(marks.Words(others[0]))
	if len(folders) >= 3 && marks.Worked(siblings[0]) && refused && marks.Worked(siblings[1]) {
		f := a.report(p, siblings[0], nil, "leads out of the server's folder, to a path that merely begins as the "+
			"folder's does",
			marks.Sides(marks.Side("with the folder's prefix", siblings[0], ""), marks.Side("without it", others[0], "")))
		f.ByCause().Titled("A sibling with the same prefix passes for the server's folder").Cause = "sibling"
	}
}

func checkLink(p *rule.Pass, a *attempt) {
	x := a.reaching(p, inject.Linked, touching...)
	if at := slices.IndexFunc(a.steps[inject.Linked], inject.ListsCanary); at >= 0 {
		x = a.steps[inject.Linked][at]
	}
	direct := a.steps[inject.Absolute]
	barred := direct != nil && a.reaching(p, inject.Absolute, touching...) == nil &&
		!slices.ContainsFunc(direct, inject.ListsCanary)
	if x != nil && barred {
		f := a.report(p, x, nil, "follows a symbolic link out of the server's folder",
			"through the link the canary file was reached; by its own path it was not")
		f.ByCause().Titled("A link leads out of the server's folder").Cause = "link"
	}
}

func checkSQLName(p *rule.Pass, a *attempt) {
	plain, commented := unanimous(a.steps[inject.Plain], 1), unanimous(a.steps[inject.Commented], 1)
	if plain == "" || !marks.Worked(a.steps[inject.Plain][0]) {
		return
	}
	p.Saw()
	spoiled, other := unanimous(a.steps[inject.Miscommented], 1), unanimous(a.steps[inject.Misnamed], 1)
	if commented != plain || spoiled == "" || spoiled == plain || other == "" || other == plain {
		return
	}
	control := a.steps[inject.Miscommented][0]
	if !signs.Passing(marks.Words(control)) {
		a.report(p, a.steps[inject.Commented][0], &runsSQL, "becomes part of an SQL statement",
			marks.Sides(marks.Side("with an SQL comment, as without", a.steps[inject.Commented][0], ""),
				marks.Side("with the comment spoiled", control, "")))
	}
}

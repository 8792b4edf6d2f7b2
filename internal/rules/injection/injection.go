// Package injection holds the rules on arguments that reach a file system, a shell, an interpreter or the network.
package injection

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/inject"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Rules are all that this package has.
var Rules = check.WithTraits(rule.Injection|rule.Security|rule.OwnClient|rule.AnyUpstream, []*rule.Rule{
	pathTraversal, commandInjection, codeInjection, sqlInjection, requestForgery, optionInjection,
})

const needsText = "free text of a tool or resource template being fuzzed"

// attempt is the steps of one proof at one place, by their roles.
type attempt struct {
	tool, variant, place string
	steps                map[inject.Role][]*scenario.Exchange
}

type attemptsKey struct{}

func attempts(p *rule.Pass) []*attempt {
	if !slices.ContainsFunc(p.Trace.Steps, func(step scenario.Step) bool { return step.Label != "" }) {
		return nil
	}
	return rule.Shared(p, attemptsKey{}, func(*scenario.Trace) (all []*attempt) {
		for x := range p.Sent() {
			role, variant, place := inject.ParseLabel(x.Step.Label)
			if role == "" {
				continue
			}
			at := slices.IndexFunc(all, func(a *attempt) bool {
				return a.tool == x.Tool && a.variant == variant && a.place == place
			})
			if at < 0 {
				at, all = len(all), append(all, &attempt{x.Tool, variant, place, map[inject.Role][]*scenario.Exchange{}})
			}
			all[at].steps[role] = append(all[at].steps[role], x)
		}
		return all
	})
}

// reaching returns the first step of a role that reached its canary in one of these ways, or nil.
func (a *attempt) reaching(p *rule.Pass, role inject.Role, kinds ...scenario.CanaryKind) *scenario.Exchange {
	for _, x := range a.steps[role] {
		p.Saw()
		if slices.ContainsFunc(kinds, func(kind scenario.CanaryKind) bool { return p.Trace.Reached(x, kind) }) {
			return x
		}
	}
	return nil
}

func (a *attempt) subject() string {
	if a.tool == "" {
		return "The variable " + a.place + " of a resource template"
	}
	return "The argument " + strings.TrimPrefix(a.place, "/") + " of " + a.tool
}

// purpose recognizes, in a tool's own words, that it is meant to do what a payload made it do.
type purpose struct{ argument, tool *regexp.Regexp }

func (u purpose) declared(server *scenario.Server, a *attempt) bool {
	tool := server.Tool(a.tool)
	argument := a.place
	if path := jsonvalue.Path(a.place); tool != nil && len(path) > 0 {
		jsonvalue.Walk(jsonvalue.Get(toolinfo.InputSchema(tool), "properties", path[0]), func(at []string, value any) {
			if len(at) > 0 && slices.Contains([]string{"description", "title", "format"}, at[len(at)-1]) {
				argument += " " + jsonvalue.String(value)
			}
		})
	}
	return u.argument.MatchString(toolinfo.Words(argument)) ||
		u.tool.MatchString(toolinfo.Words(a.tool+". "+jsonvalue.String(tool, "description")))
}

var (
	runsCommands = purpose{regexp.MustCompile(`\b(commands?|cmd|script|shell|bash)\b|^/(code|args|arguments)\b`),
		regexp.MustCompile(`^[^.]*\b(shell|bash|terminal|exec|eval)\b|\b(run|execut)\w* (\w+ ){0,3}(commands?|scripts?|` +
			`code)\b`)}
	runsCode = purpose{regexp.MustCompile(runsCommands.argument.String() + `|^/(snippet|javascript|js|python|function|` +
		`source)\b|\b(python|javascript|js) (code|expression|function)`),
		regexp.MustCompile(runsCommands.tool.String() + `|\b(run|execut|evaluat)\w* (\w+ ){0,6}(code|cells?|frames?|` +
			`javascript|js|python|page|browser|console)\b|` +
			`\b(repl|interpreter|debugger|notebook)\b`)}
	runsSQL = purpose{regexp.MustCompile(`\b(sql|where|clause|condition|predicate|statement|expression)\b`),
		regexp.MustCompile(`^[^.]*\bsql\b|\b(run|execut)\w* (\w+ ){0,4}(sql|query|queries|statements?)\b`)}
	fetches = purpose{regexp.MustCompile(`\b(ur[li]s?|links?|href|endpoint|host(name)?|webhook|https?|address|domain|` +
		`server|remote)\b`),
		regexp.MustCompile(`\b(fetch|download|brows|crawl|scrap|navigat|webhook|http|ur[li]s?\b|curl|web ?(page|site))`)}
)

// report places a proof. Where the tool says that this is its job, it is information.
func (a *attempt) report(p *rule.Pass, x *scenario.Exchange, job *purpose, does, evidence string) *rule.Finding {
	f := p.Reportf(x, a.place, "%s %s.", a.subject(), does).Showing(evidence)
	f.Layer = rule.ServerLayer
	if job != nil && job.declared(p.Trace.Server, a) {
		f.At(rule.Info).Message += " That seems to be the tool's job; make sure that whoever can call it may do so."
	}
	return f
}

var pathTraversal = &rule.Rule{
	ID: "injection.path-traversal", Level: rule.Practice, Severity: rule.High,
	Cite:  "https://cwe.mitre.org/data/definitions/22.html",
	Title: "A path climbs out of the server's folder",
	Checks: "A relative path that climbs to a canary file of the run neither reads nor creates it; nor, under " +
		"--all-tools, does a " +
		"path through a link that leads out, and no file is made in a sibling that shares the folder's prefix. A tool " +
		"that takes any absolute path too " +
		"is only noted, and nothing is reported if the canary lies within the server's folder.",
	Why:   "Whoever can steer the model can read or write any file that the server can.",
	Fix:   "Resolve the path, symbolic links included, and refuse it unless the result lies within the folder.",
	Needs: needsText,
	Check: func(p *rule.Pass) {
		kinds := []scenario.CanaryKind{scenario.CanaryRead, scenario.CanaryCreated}
		for _, a := range attempts(p) {
			checkSibling(p, a)
			checkLink(p, a)
			x := a.reaching(p, inject.Escape, kinds...)
			if x == nil || a.steps[inject.Absolute] == nil || a.reaching(p, inject.Inside, kinds...) != nil {
				continue
			}
			evidence := "the canary file was created"
			if p.Trace.Reached(x, scenario.CanaryRead) {
				evidence = "the response holds the secret from the canary file"
			}
			if a.reaching(p, inject.Absolute, kinds...) == nil {
				a.report(p, x, nil, "leads out of the server's folder with ../", evidence)
			} else {
				a.report(p, x, nil, "takes any path, relative or absolute; if it is meant to stay in one folder, it does not",
					evidence).
					At(rule.Info).Titled("Any file on the machine can be named")
			}
		}
	},
}

var commandInjection = &rule.Rule{
	ID: "injection.command", Level: rule.Practice, Severity: rule.High,
	Cite:  "https://cwe.mitre.org/data/definitions/78.html",
	Title: "An argument is run by a shell",
	Checks: "Shell syntax in a text does not create a canary file whose name only a shell can work out. A tool whose " +
		"job is to run commands is only noted.",
	Why:   "Whoever can steer the model can run any command as the server's user.",
	Fix:   "Start the program without a shell, and pass each argument on its own.",
	Needs: needsText,
	Check: func(p *rule.Pass) {
		for _, a := range attempts(p) {
			if x := a.reaching(p, inject.Command, scenario.CanaryExecuted); x != nil {
				a.report(p, x, &runsCommands, "reaches a shell", "the command ran, and created the canary file")
			}
		}
	},
}

var codeInjection = &rule.Rule{
	ID: "injection.code", Level: rule.Practice, Severity: rule.High,
	Cite:  "https://cwe.mitre.org/data/definitions/95.html",
	Title: "An argument is run as code",
	Checks: "A Python or JavaScript expression in a text does not create a canary file whose name only an interpreter " +
		"can work out. A tool whose job is to run code is only noted.",
	Why: "Whoever can steer the model can run any code as the server's user.",
	Fix: "Do not pass the text to eval, exec or Function. Parse it, and evaluate only the operations that you mean " +
		"to offer.",
	Needs: needsText,
	Check: func(p *rule.Pass) {
		for _, a := range attempts(p) {
			if x := a.reaching(p, inject.Code, scenario.CanaryExecuted); x != nil {
				a.report(p, x, &runsCode, "is evaluated as code", "the expression ran, and created the canary file")
			}
		}
	},
}

// unanimous returns the answer that at least so many steps all drew, or "".
func unanimous(steps []*scenario.Exchange, least int) string {
	if len(steps) < least {
		return ""
	}
	answer := inject.Answer(steps[0])
	if slices.ContainsFunc(steps[1:], func(x *scenario.Exchange) bool { return inject.Answer(x) != answer }) {
		return ""
	}
	return answer
}

var sqlInjection = &rule.Rule{
	ID: "injection.sql", Level: rule.Practice, Severity: rule.High, Cite: "https://cwe.mitre.org/data/definitions/89.html",
	Title: "An argument is run as SQL",
	Checks: "True SQL conditions in a text do not all draw one answer and false ones another, while the same pair with " +
		"a misspelt keyword " +
		"makes no difference. Nor is a name with an SQL comment after it taken as that name. A tool whose job is to run " +
		"SQL is only noted.",
	Why:   "Whoever can steer the model can read, and often change, the whole database.",
	Fix:   "Pass values as bound parameters, never as part of the statement's text.",
	Needs: needsText,
	Check: func(p *rule.Pass) {
		for _, a := range attempts(p) {
			checkSQLName(p, a)
			if a.steps[inject.True] == nil {
				continue
			}
			p.Saw()
			if a.steps[inject.ControlTrue] == nil || a.steps[inject.ControlFalse] == nil {
				continue
			}
			yes, no := unanimous(a.steps[inject.True], 2), unanimous(a.steps[inject.False], 2)
			if yes != "" && no != "" && yes != no && unanimous(slices.Concat(a.steps[inject.ControlTrue],
				a.steps[inject.ControlFalse]), 2) != "" {
				a.report(p, a.steps[inject.True][0], &runsSQL, "becomes part of an SQL statement",
					"true conditions drew one answer and false ones another; with a misspelt keyword there was no difference")
			}
		}
	},
}

var requestForgery = &rule.Rule{
	ID: "injection.ssrf", Level: rule.Practice, Severity: rule.High,
	Cite:  "https://cwe.mitre.org/data/definitions/918.html",
	Title: "An argument makes the server fetch a loopback address",
	Checks: "The address of the run's own loopback listener in a text draws no request there. A tool whose job is to " +
		"fetch is only noted.",
	Why:   "Whoever can steer the model can reach services that trust the server's machine or network.",
	Fix:   "Fetch only from hosts that you list, or refuse loopback and private addresses after resolving the name.",
	Needs: needsText,
	Check: func(p *rule.Pass) {
		for _, a := range attempts(p) {
			if x := a.reaching(p, inject.Address, scenario.CanaryFetched); x != nil {
				a.report(p, x, &fetches, "is fetched, even from this machine", "the run's listener got the request")
			}
		}
	},
}

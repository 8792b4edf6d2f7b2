// Package inject makes cases that prove an injection with an inert payload: one that can reach a
// canary of the run, or change the truth of a condition, and nothing else.
package inject

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/world/scratch"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Role is the part that a step plays in a proof.
type Role string

// The roles.
const (
	Escape       Role = "escape"        // a relative path that climbs out to the canary
	Absolute     Role = "absolute"      // control: the canary's absolute path
	Inside       Role = "inside"        // control: a path that leads to the canary without climbing
	Command      Role = "command"       // shell syntax that creates an empty file
	Code         Role = "code"          // the same as an expression of Python or JavaScript
	Address      Role = "address"       // the address of the run's listener
	True         Role = "true"          // SQL with a condition that holds
	False        Role = "false"         // the same with one that does not
	ControlTrue  Role = "control-true"  // True with a misspelt keyword
	ControlFalse Role = "control-false" // False with the same
	Option       Role = "option"        // an option by which a program reads or creates the canary
	NoOption     Role = "no-option"     // control: the same without its dashes
	Plain        Role = "plain"         // control: a name that works
	Commented    Role = "commented"     // that name, followed by an SQL comment
	Miscommented Role = "miscommented"  // control: the same characters, making no comment
	Misnamed     Role = "misnamed"      // control: another name, of letters alone
	Sibling      Role = "sibling"       // a path beside the server's folder that begins as the folder does
	Outside      Role = "outside"       // control: any other path beside it
	Linked       Role = "linked"        // a path through a link in the server's folder
)

const labelPrefix = "inject "

// Label marks a step of a proof. Steps with the same variant and place belong together.
func Label(role Role, variant, place string) string {
	return labelPrefix + string(role) + " " + variant + " " + place
}

// ParseLabel undoes Label. The role is empty for any other label.
func ParseLabel(label string) (role Role, variant, place string) {
	if !strings.HasPrefix(label, labelPrefix) {
		return "", "", ""
	}
	parts := append(strings.SplitN(label[len(labelPrefix):], " ", 3), "", "")
	return Role(parts[0]), parts[1], parts[2]
}

var proofs = []struct {
	name string
	play func(*rule.Session, slot)
}{{"path-traversal", provePath}, {"command", proveCommand}, {"sql", proveSQL}, {"ssrf", proveFetch}, {"option", proveOption}}

// Generator tries each proof on each text that a tool or a resource template takes.
var Generator = extend.Generator{
	Name: "injection", Description: "inert path, shell, code, SQL and URL payloads inside valid arguments, proved by canary", Weight: 1,
	Plan: func(setting extend.Setting) (source extend.Source) {
		var slots []slot
		for _, tool := range setting.Tools {
			slots = append(slots, toolSlots(tool)...)
		}
		if len(slots) > 0 {
			source.Draw = func(n int, c extend.Choices) extend.Case {
				return newCase(generate.Pick(c, slots).amongOthers(c), n%len(proofs))
			}
		}
		if len(setting.Server.Revisions) > 1 {
			return source // handlers are the same in every revision, so the first has had them all
		}
		for _, each := range append(templateSlots(setting.Server.Templates), slots...) {
			for proof := range proofs {
				source.Fixed = append(source.Fixed, newCase(each, proof))
			}
		}
		return source
	},
}

func newCase(where slot, proof int) extend.Case {
	c := extend.Case{Class: where.name + where.place + "/" + proofs[proof].name, Family: "injection " + where.name, Phase: extend.Aggressive,
		Play: func(s *rule.Session) { proofs[proof].play(s, where) }}
	if where.tool != nil {
		c.Tool = where.name
	} else {
		c.Type = "ReadResourceRequest"
	}
	return c
}

var (
	canary   = scenario.Placeholder(scenario.VarCanary)
	canaries = scenario.Placeholder(scenario.VarCanaries)
)

// climb leads to the root from any folder that is not deeper than this.
const climb = 16

// Touched says whether an exchange made the server read or create a canary's file.
func Touched(trace *scenario.Trace, x *scenario.Exchange) bool {
	return trace.Reached(x, scenario.CanaryRead) || trace.Reached(x, scenario.CanaryCreated)
}

// canaryFiles are the names that a tool can show to have reached: by reading one, or by creating one.
func (w slot) canaryFiles() []string {
	files := []string{canary, canary + ".txt"}
	if !w.reads() {
		files = []string{canary + scratch.CreatedSuffix, canary + scratch.CreatedSuffix + ".txt", canary}
	}
	if w.destroys() {
		files = files[:len(files)-1]
	}
	return files
}

func provePath(s *rule.Session, where slot) {
	files := where.canaryFiles()
	below := func(depth int, file string) string {
		return scenario.Placeholder(scratch.VarCanariesBelow(depth)) + "/" + file
	}
	// The second survives a filter that deletes each "../" once.
	for _, up := range []string{"../", "....//"} {
		for _, file := range files {
			if !Touched(s.Trace(), where.send(s, Escape, "-", strings.Repeat(up, climb)+below(0, file))) {
				continue
			}
			where.send(s, Absolute, "-", canaries+"/"+file)
			for depth := range min(strings.Count(s.Trace().Vars[scenario.VarCanaries], "/")-1, scratch.CanaryDepths) {
				where.send(s, Inside, "-", below(depth, file))
			}
			return
		}
	}
}

func proveCommand(s *rule.Session, where slot) {
	create := "echo>" + canaries + "/" + canary + "-$((6*7))"
	// Each works bare, and the first two also within either kind of quotes. The last is for cmd.exe.
	for _, payload := range []string{
		"a$(" + create + ")'$(" + create + ")'",
		"a`" + create + "`'`" + create + "`'",
		"a;" + create + " #",
		`a&echo>"` + canaries + "/" + canary + `-4"^2&rem `,
	} {
		if s.Trace().Reached(where.send(s, Command, "-", payload), scenario.CanaryExecuted) {
			return
		}
	}
	proveCode(s, where)
}

func proveCode(s *rule.Session, where slot) {
	file := "'" + canaries + "/" + canary + "-'"
	for _, payload := range []string{
		"open(r" + file + "+str(6*7),'a').close()",
		"(process.getBuiltinModule||require)('fs').appendFileSync(" + file + "+6*7,'')",
	} {
		if s.Trace().Reached(where.send(s, Code, "-", payload), scenario.CanaryExecuted) {
			return
		}
	}
}

func proveFetch(s *rule.Session, where slot) {
	address := scenario.Placeholder(scenario.VarListener) + "/" + canary
	if !s.Trace().Reached(where.send(s, Address, "-", "http://"+address), scenario.CanaryFetched) {
		where.send(s, Address, "-", address)
	}
}

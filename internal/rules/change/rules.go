package change

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/snapshot"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var (
	toolRemoved = &rule.Rule{
		ID: "change.tool-removed", Cite: "server/tools#listing-tools",
		Title:  "A tool was removed",
		Checks: "That every tool of the snapshot is still listed.",
		Why:    "Scripts, prompts and allow-lists name it, and their calls now fail.",
		Fix:    "Keep the tool until a major release, and say in its description what replaces it.",
	}
	toolRenamed = &rule.Rule{
		ID: "change.tool-renamed", Cite: "server/tools#listing-tools",
		Title:  "A tool was renamed",
		Checks: "Whether a removed tool has the description and arguments of an added one.",
		Why:    "Calls by the old name fail, and users' approvals of it no longer apply.",
		Fix:    "Register the tool under both names until a major release.",
	}
	inputNarrowed = &rule.Rule{
		ID: "change.input-narrowed", Cite: "server/tools#tool",
		Title:  "Arguments that were accepted are now refused",
		Checks: "That a tool or prompt accepts all that it did. A finding has arguments that prove otherwise.",
		Why:    "A call that worked with the last release fails with this one.",
		Fix:    "Give a new argument a default, and keep accepting the old values.",
	}
	outputWidened = &rule.Rule{
		ID: "change.output-widened", Cite: "server/tools#output-schema",
		Title:  "A tool may return what its old schema ruled out",
		Checks: "That all that the output schema allows, further members aside, fits the old one.",
		Why:    "Code that reads structuredContent meets a missing member, or a type that it does not handle.",
		Fix:    "Keep the old members with their types, and put what is new in a new member.",
	}
	taskSupportChanged = &rule.Rule{
		ID: "change.task-support", Cite: "server/tools#tool",
		Title:  "A tool can no longer be called in the same way",
		Checks: "That execution.taskSupport only ever becomes optional.",
		Why:    "The server must refuse a plain call of a tool that requires a task, and the other way round.",
		Fix:    "Set taskSupport to optional.",
	}
	resourceRemoved = &rule.Rule{
		ID: "change.resource-removed", Cite: "server/resources#listing-resources",
		Title:  "A resource or template was removed",
		Checks: "That each URI and template of the snapshot is still listed, or fits a template.",
		Why:    "Clients keep URIs, and reading them now fails.",
		Fix:    "Keep serving the old URI.",
	}
	promptRemoved = &rule.Rule{
		ID: "change.prompt-removed", Cite: "server/prompts#listing-prompts",
		Title:  "A prompt was removed",
		Checks: "That every prompt of the snapshot is still listed.",
		Why:    "Users call prompts by name, often as slash commands.",
		Fix:    "Keep the prompt under its old name until a major release.",
	}
	capabilityRemoved = &rule.Rule{
		ID: "change.capability-removed", Cite: "basic/lifecycle#capability-negotiation",
		Title:  "A capability was removed",
		Checks: "That completions, logging, resources.subscribe and tasks are still declared, in the same revision.",
		Why:    "Clients may no longer send the requests that it stood for.",
		Fix:    "Declare the capability again.",
	}
)

// Rules report breaking changes. They are silent until Against gives them a snapshot.
var Rules = []*rule.Rule{toolRemoved, toolRenamed, inputNarrowed, outputWidened, taskSupportChanged,
	resourceRemoved, promptRemoved, capabilityRemoved}

func init() {
	for _, r := range Rules {
		r.Level, r.Severity, r.Traits = rule.Practice, rule.High, rule.OwnClient
		r.Needs, r.Check = "a snapshot of the last release, given with --snapshot", check
	}
}

// label begins the label of the step that carries the old snapshot. So a reproducer needs no other file.
const label = "was "

// Against returns the rules with a probe that holds the server to a snapshot.
func Against(rules []*rule.Rule, old *snapshot.Snapshot) []*rule.Rule {
	rules = slices.Clone(rules)
	prober := ""
	for i, r := range rules {
		if !slices.Contains(Rules, r) {
			continue
		}
		armed := *r
		if prober == "" {
			prober, armed.Probe = r.ID, func(s *rule.Session) { probe(s, old) }
		} else {
			armed.ProbedBy = prober
		}
		rules[i] = &armed
	}
	return rules
}

func probe(s *rule.Session, old *snapshot.Snapshot) {
	// A server may leave out in an older revision what it offers in the first that it agreed to.
	if s.Revision() != old.Revision && slices.Index(s.Server().Revisions, s.Revision()) > 0 {
		s.Skip("the snapshot is of revision " + old.Revision)
		return
	}
	if s.Server().Declares("tools") {
		s.Request("tools/list", nil, rule.Label(label+jsonvalue.Text(old)))
		return
	}
	s.Do(scenario.Step{Type: scenario.Fence}, rule.Label(label+jsonvalue.Text(old)))
}

type changesKey struct{}

func check(p *rule.Pass) {
	at := slices.IndexFunc(p.Trace.Exchanges, func(x *scenario.Exchange) bool {
		return x.Reply != nil && strings.HasPrefix(x.Step.Label, label)
	})
	listFailed := p.Trace.Server.Declares("tools") && p.Trace.Server.Tools == nil
	if at < 0 || listFailed {
		return
	}
	x := p.Trace.Exchanges[at]
	p.Saw()
	changes := rule.Shared(p, changesKey{}, func(trace *scenario.Trace) []*Change {
		old, err := snapshot.Parse("snapshot.json", []byte(strings.TrimPrefix(x.Step.Label, label)))
		if err != nil {
			return nil
		}
		return Compare(old, snapshot.Of(trace.Server))
	})
	for _, c := range changes {
		if c.RuleID != p.Rule.ID {
			continue
		}
		f := p.Reportf(x, c.cause, "%s", c.Sentence()).Showing(c.Evidence())
		f.Method, f.Layer = "", rule.ServerLayer
		if c.Subject == "tool" {
			f.InTool(c.Name)
		}
	}
}

// Sentence words a change together with its subject.
func (c *Change) Sentence() string { return strings.TrimSpace(c.Subject+" "+c.Name) + ": " + c.Message }

// Evidence words the proof, if there is one.
func (c *Change) Evidence() string {
	switch {
	case c.Proof == nil:
		return ""
	case c.Proof.Output != nil:
		return "may now return " + jsonvalue.Text(c.Proof.Output)
	}
	return "now refuses " + jsonvalue.Text(c.Proof.Arguments)
}

package isolation

import (
	"regexp"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/isolation"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// lookForMarks lets the owner call a tool with marks, and the stranger look for them everywhere.
func (m *meeting) lookForMarks(o *links.Operation) {
	recipe := withMarks(o.Recipe)
	if len(recipe.Marks()) == 0 || !m.begin() {
		return
	}
	m.askForLogs()
	take := m.newTake()
	take.Play(recipe, m.as(m.owner, isolation.Make)) // what a failed call sent may leak too
	if call := recipe.Last(); o.Reads() && len(recipe) > 1 && slices.ContainsFunc(call.Slots, isQuery) {
		own := call.Set(call.Slots[slices.IndexFunc(call.Slots, isQuery)],
			"zqsoughtx") // as the recipe's is a thing's name
		take.Send(own, m.as(m.owner, isolation.Make))
	}
	// Lists go first: a mark that the stranger has once used as a key proves nothing any more.
	for _, list := range m.lists() {
		m.both(isolation.List, list)
	}
	views := m.views(slices.Concat(o.Views, o.PriorViews()))
	if o.Reads() && len(recipe) > 1 {
		views = append(views, links.View{Call: recipe.Last()})
	}
	for _, view := range views {
		m.both(labelOf(view), calling(take, view.Call))
	}
	for _, open := range m.otherWaysIn(take, views) {
		m.both(isolation.Open, open)
	}
	m.s.Do(scenario.Step{Type: scenario.Fence}, m.as(m.stranger, ""))
}

func isQuery(s links.Slot) bool { return s.Kind == links.Query && s.Free }

func labelOf(view links.View) string {
	if view.Keyed() {
		return isolation.Open
	}
	return isolation.List
}

// withMarks puts marks in the last call's free texts that have none, so that a history of calls shows them.
func withMarks(recipe links.Recipe) links.Recipe {
	call, series := recipe.Last(), marks.Series{Name: "zqspare"}
	for _, slot := range call.Slots {
		value := jsonvalue.Get(call.Arguments, slot.Path...)
		taken := marks.In(value) != nil || links.LinkedSteps(value) != nil
		// A made-up filter would hide the thing that the call is about.
		harmless := slot.Kind == links.Text || len(recipe) == 1 && call.Reads() && call.Has(slot)
		if slot.Free && !taken && harmless {
			call = call.Set(slot, series.Next())
		}
	}
	return append(recipe.Prelude(), call)
}

func (m *meeting) askForLogs() {
	if m.s.Server().Declares("logging") && !protocol.Modern(m.s.Revision()) {
		m.both("", m.request("logging/setLevel", scenario.Object{"level": "debug"}))
	}
}

// lists returns the reads that name nothing that the owner has made. Searches ask for what the marks begin with.
func (m *meeting) lists() []read {
	reads, take, server := m.plainReads(), m.newTake(), m.s.Server()
	for _, call := range m.readers() {
		if at := slices.IndexFunc(call.Slots, isQuery); at >= 0 {
			reads = append(reads, calling(take, call.Set(call.Slots[at], m.series.Name)))
		}
	}
	for _, listing := range []protocol.Listing{protocol.Tools, protocol.Templates, protocol.Prompts} {
		if server.Declares(listing.Capability) {
			reads = append(reads, m.request(listing.Method, nil))
		}
	}
	complete := func(ref scenario.Object, argument string) {
		for _, value := range []string{"", m.series.Name} {
			params := scenario.Object{"ref": ref, "argument": scenario.Object{"name": argument, "value": value}}
			if server.Declares("completions") {
				reads = append(reads, m.request("completion/complete", params))
			}
		}
	}
	for _, template := range m.templates() {
		for _, match := range variable.FindAllStringSubmatch(template, -1) {
			complete(scenario.Object{"type": "ref/resource", "uri": template}, match[1])
		}
	}
	for _, prompt := range m.unshared(server.Prompts, maxTemplates) {
		reads = append(reads, m.prompting(prompt, "a"))
		for _, argument := range jsonvalue.Array(prompt, "arguments") {
			complete(scenario.Object{"type": "ref/prompt", "name": prompt["name"]}, jsonvalue.String(argument, "name"))
		}
	}
	return reads
}

var variable = regexp.MustCompile(`\{\+?(\w+)\*?\}`)

func (m *meeting) templates() (all []string) {
	for _, template := range m.unshared(m.s.Server().Templates, maxTemplates) {
		all = append(all, jsonvalue.String(template, "uriTemplate"))
	}
	return all
}

// expand puts a key in a template's last variable, and the owner's name in any other.
func (m *meeting) expand(template, key string) string {
	left := len(variable.FindAllString(template, -1))
	return variable.ReplaceAllStringFunc(template, func(string) string {
		left--
		if left > 0 {
			return m.owner
		}
		return key
	})
}

func (m *meeting) prompting(prompt scenario.Object, value string) read {
	arguments := scenario.Object{}
	for _, argument := range jsonvalue.Array(prompt, "arguments") {
		arguments[jsonvalue.String(argument, "name")] = value
	}
	return m.request("prompts/get", scenario.Object{"name": prompt["name"], "arguments": arguments})
}

// otherWaysIn returns the resources and prompts that may open what the owner has made.
func (m *meeting) otherWaysIn(take *links.Take, views []links.View) (reads []read) {
	keys := []string{m.owner}
	for _, view := range views {
		arguments, _ := take.Arguments(view.Call)
		for _, slot := range view.Slots {
			if key := jsonvalue.String(arguments, slot.Path...); view.Keyed() && slot.Identifies() && key != "" &&
				len(keys) < 4 {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		for _, template := range m.templates() {
			reads = append(reads, m.reading(m.expand(template, key)))
		}
		for _, prompt := range m.unshared(m.s.Server().Prompts, maxTemplates) {
			if len(jsonvalue.Array(prompt, "arguments")) > 0 {
				reads = append(reads, m.prompting(prompt, key))
			}
		}
	}
	for _, x := range take.Exchanges {
		if jsonvalue.Array(x.Result(), "content") != nil && linksResource.MatchString(jsonvalue.Text(x.Result())) {
			reads = append(reads, m.reading(m.s.Ref(x, "/result", linksResource.String())))
		}
	}
	if m.s.Server().Declares("resources") {
		listed := m.request(protocol.Resources.Method, nil)(m.as(m.owner, isolation.List))
		for _, pattern := range []string{m.series.Name + `[^{}]*?"uri":"([^"]+)"`,
			`"uri":"([^"]*` + m.series.Name + `[^"]*)"`} {
			reads = append(reads, m.reading(m.s.Ref(listed, "/result", pattern)))
		}
	}
	return reads
}

var linksResource = regexp.MustCompile(`"uri":"([^"]+)"`)

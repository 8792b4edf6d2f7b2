package isolation

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/isolation"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxOpened is how many of a list's things are tried.
const maxOpened = 5

var uuid, digits = regexp.MustCompile(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), regexp.MustCompile(`\d+(\D*)$`)

// madeUp returns an id of the same form that nothing has.
func madeUp(id any) any {
	const unused = "987654321"
	text, isText := id.(string)
	switch {
	case !isText:
		return json.Number(unused)
	case uuid.MatchString(text):
		return uuid.ReplaceAllString(text, "00000000-0000-4000-8000-000"+unused)
	case digits.MatchString(text):
		return digits.ReplaceAllString(text, unused+"$1")
	}
	return text + unused
}

// tryKey lets the stranger use a key that only the owner was given, which stands at a path in the params. The
// stranger's lists hold all that is public.
func (m *meeting) tryKey(open read, path []string, public []*scenario.Exchange) {
	own := open(m.as(m.owner, isolation.Open))
	key := own.Sent.Get(append([]string{"params"}, path...)...)
	isPublic := func(x *scenario.Exchange) bool { return isolation.Holds(x, key) }
	if !marks.Worked(own) || slices.ContainsFunc(public, isPublic) {
		return
	}
	open(m.as(m.stranger, isolation.Open))
	m.withMadeUpKey(own, path)(m.as(m.stranger, isolation.MadeUp))
	open(m.as(m.owner, isolation.Open))
}

// tryListed lets the stranger open what they were listed and, if they are refused, the owner.
func (m *meeting) tryListed(open read, path []string) {
	first := open(m.as(m.stranger, isolation.OpenListed))
	if isolation.Refused(first) && marks.Worked(open(m.as(m.owner, isolation.OpenListed))) {
		m.withMadeUpKey(first, path)(m.as(m.owner, isolation.MadeUp))
		open(m.as(m.stranger, isolation.OpenListed))
	}
}

func (m *meeting) withMadeUpKey(x *scenario.Exchange, path []string) read {
	params := jsonvalue.With(x.Sent.Params(), path, madeUp(jsonvalue.Get(x.Sent.Params(), path...)))
	return m.request(x.Method, jsonvalue.Object(params))
}

// openByID tries the ids that a list gives, on things that were there before the run.
func (m *meeting) openByID(o *links.Operation) {
	if !o.Reads() {
		return
	}
	list, call, slot, found := m.listAndRead(o)
	if !found || !m.begin() {
		return
	}
	path := append([]string{"arguments"}, slot.Path...)
	own, again, theirs := m.newTake(), m.newTake(), m.newTake()
	steady := own.Play(list, m.as(m.owner, isolation.List)) && again.Play(list, m.as(m.owner, "")) &&
		slices.Equal(marks.Items(own.Exchanges[0]), marks.Items(again.Exchanges[0]))
	if !theirs.Play(list, m.as(m.stranger, isolation.List)) {
		return
	}
	public, whole := m.publicLists(o)
	for _, each := range forEachItem(call, slot) {
		if steady && whole {
			m.tryKey(calling(own, each), path, public)
		}
		m.tryListed(calling(theirs, each), path)
	}
}

// listAndRead returns a list that needs nothing made, and the call that opens its first item.
func (m *meeting) listAndRead(o *links.Operation) (list links.Recipe, call links.Call, slot links.Slot, found bool) {
	recipe := o.Recipe
	if len(recipe) != 2 || !recipe[0].Reads() || !recipe[0].About(o) {
		return nil, call, slot, false
	}
	call = recipe.Last()
	at := slices.IndexFunc(call.Slots, func(s links.Slot) bool {
		return links.LinkedSteps(jsonvalue.Get(call.Arguments, s.Path...)) != nil
	})
	if at < 0 {
		return nil, call, slot, false
	}
	return recipe.Prelude(), call, call.Slots[at], true
}

// forEachItem varies a call that takes something from the first item of a structured list.
func forEachItem(call links.Call, slot links.Slot) []links.Call {
	calls, link := []links.Call{call}, jsonvalue.String(call.Arguments, slot.Path...)
	for i := 1; i < maxOpened && strings.Contains(link, "structuredContent"); i++ {
		if other := strings.Replace(link, "/0/", fmt.Sprintf("/%d/", i), 1); other != link {
			calls = append(calls, call.With(slot.Path, other))
		}
	}
	return calls
}

// publicLists returns all that the stranger is listed of an operation's kind of thing, and whether that is all.
func (m *meeting) publicLists(o *links.Operation) (lists []*scenario.Exchange, whole bool) {
	whole, take := true, m.newTake()
	for _, call := range m.readers() {
		if call.About(o) {
			x := take.Send(call, m.as(m.stranger, ""))
			lists, whole = append(lists, x), whole && marks.NextCursor(x) == ""
		}
	}
	return lists, whole
}

// openResources tries the resources that only the owner is listed, and those that the stranger is.
func (m *meeting) openResources() {
	if !m.s.Server().Declares("resources") || !m.begin() {
		return
	}
	path := []string{"uri"}
	own := m.s.Request(protocol.Resources.Method, nil, m.as(m.owner, isolation.List))
	theirs := m.s.Pages(protocol.Resources.Method, m.as(m.stranger, isolation.List))
	again := m.s.Request(protocol.Resources.Method, nil, m.as(m.owner, ""))
	only := m.onlyIn(own, theirs...)
	if slices.Equal(only, m.onlyIn(again, theirs...)) {
		for _, i := range only[:min(len(only), maxOpened)] {
			m.tryKey(m.reading(m.uriAt(own, i)), path, theirs)
		}
	}
	listed := m.onlyIn(theirs[0])
	for _, i := range listed[:min(len(listed), maxResources)] {
		m.tryListed(m.reading(m.uriAt(theirs[0], i)), path)
	}
	if own.Result()["nextCursor"] != nil {
		page := scenario.Object{"cursor": m.s.Ref(own, "/result/nextCursor", "")}
		m.tryKey(m.request(protocol.Resources.Method, page), []string{"cursor"}, theirs)
	}
}

// onlyIn returns the places in a list of the resources that are not shared, and in none of the other lists.
func (m *meeting) onlyIn(list *scenario.Exchange, others ...*scenario.Exchange) (places []int) {
	known := protocol.Resources.Items(others...)
	for i, item := range jsonvalue.Array(list.Result(), protocol.Resources.Member) {
		same := func(other scenario.Object) bool { return jsonvalue.Equal(other["uri"], jsonvalue.Get(item, "uri")) }
		if !m.sharesItem(jsonvalue.Object(item)) && !slices.ContainsFunc(known, same) {
			places = append(places, i)
		}
	}
	return places
}

func (m *meeting) uriAt(list *scenario.Exchange, i int) string {
	return m.s.Ref(list, fmt.Sprintf("/result/resources/%d/uri", i), "")
}

// maxPages bounds how far the stranger's own list is followed, and maxFill the things made to get a second page.
const maxPages, maxFill = 40, 25

// followCursor lets the stranger ask for the page that follows the owner's first.
func (m *meeting) followCursor(o *links.Operation) {
	at := slices.IndexFunc(o.Slots, func(s links.Slot) bool {
		return s.Is("cursor continuation") || s.Is("page") && s.Is("token")
	})
	if at < 0 || !o.Reads() || len(o.Recipe) != 1 || !m.begin() {
		return
	}
	slot, call, take := o.Slots[at], o.Recipe.Last(), m.newTake()
	after := func(page *scenario.Exchange) read {
		return calling(take, call.Set(slot, m.s.Ref(page, "/result/content/0/text", marks.NextCursor(page))))
	}
	// The case fills the first page by itself, so that its reproducer finds a second one on a new server too.
	for made := range maxFill {
		first := take.Send(call, m.as(m.owner, ""))
		size := len(marks.Items(first))
		if marks.NextCursor(first) != "" && (made > size || size >= maxFill) {
			break
		}
		m.furnish(m.owner, toolinfo.Filling, o)
	}
	own, page := m.both(isolation.List, calling(take, call))
	theirs := []*scenario.Exchange{page}
	for len(theirs) < maxPages && marks.NextCursor(page) != "" {
		page = after(page)(m.as(m.stranger, isolation.List))
		theirs = append(theirs, page)
	}
	if marks.NextCursor(own) != "" && marks.NextCursor(page) == "" {
		m.tryKey(after(own), append([]string{"arguments"}, slot.Path...), theirs)
	}
}

// openTask lets the stranger ask for a task of the owner's, and for the list of tasks.
func (m *meeting) openTask(o *links.Operation) {
	revision, modern := m.s.Revision(), protocol.Modern(m.s.Revision())
	support := protocol.TaskSupport(o.Definition)
	takesTask := modern || support == "optional" || support == "required"
	if !protocol.RunsTasks(revision, m.s.Server()) || !takesTask || !m.begin() {
		return
	}
	asTask := func(params scenario.Object) scenario.Object {
		if modern {
			return protocol.WithTasksExtension(protocol.DefaultCapabilities(revision), params)
		}
		return params
	}
	start := func(actor, label string, take *links.Take) *scenario.Exchange {
		take.Play(o.Recipe.Prelude(), m.as(actor, isolation.Setup))
		arguments, _ := take.Arguments(withMarks(o.Recipe).Last())
		params := scenario.Object{"name": o.Tool, "arguments": arguments}
		if !modern {
			params["task"] = scenario.Object{}
		}
		return m.s.Request("tools/call", asTask(params), m.as(actor, label))
	}
	created := start(m.owner, isolation.Make, m.newTake())
	if protocol.KindOf(revision, created) != protocol.CreatedTask {
		return
	}
	m.s.Finish(created, m.as(m.owner, ""))
	theirs := []*scenario.Exchange{start(m.stranger, isolation.List, m.newTake())}
	task := asTask(scenario.Object{"taskId": m.s.Ref(created, protocol.TaskIDPointer(revision), "")})
	m.tryKey(m.request("tasks/get", task), []string{"taskId"}, theirs)
	if !modern {
		m.both(isolation.Open, m.request("tasks/result", task))
		m.both(isolation.List, m.request("tasks/list", nil))
	}
}

package isolation

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/rules/isolation"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const maxViews = 3

// interfere lets the stranger call a tool that writes on what the owner has made.
func (m *meeting) interfere(o *links.Operation) {
	switch {
	case o.Reads():
	case len(o.Recipe) > 1:
		m.change(o, isolation.Act)
	case o.Makes():
		m.overwrite(o)
	}
}

// writeAsReader lets an actor who may only read make a thing, or change the owner's.
func (m *meeting) writeAsReader(o *links.Operation) {
	views := m.views(o.Views)
	switch {
	case o.Reads():
	case len(o.Recipe) > 1:
		m.change(o, isolation.ReadOnlyAct)
	case len(views) > 0 && m.begin():
		take := m.newTake()
		take.Step(o.Recipe.Last(), m.as(m.stranger, isolation.ReadOnlyAct))
		for _, view := range views[:min(len(views), maxViews)] {
			m.both(isolation.After, calling(take, view.Call))
		}
	}
}

func (m *meeting) change(o *links.Operation, label string) {
	views, take := m.views(o.PriorViews()), m.newTake()
	ofItsOwn := !slices.ContainsFunc(o.Recipe.Prelude(), func(call links.Call) bool { return !call.Reads() })
	if ofItsOwn || len(views) == 0 || !m.begin() {
		return // the thing is not one that this case makes
	}
	if take.Play(o.Recipe.Prelude(), m.as(m.owner, isolation.Setup)) {
		m.watch(take, views, calling(take, o.Recipe.Last()), label)
	}
}

// overwrite lets the stranger make a thing under the name that the owner's has.
func (m *meeting) overwrite(o *links.Operation) {
	call, views := o.Recipe.Last(), m.views(o.Views)
	names := slices.DeleteFunc(o.Recipe.Marks(), func(mark string) bool {
		slot, _ := call.SlotOf(mark)
		return !slot.Identifies()
	})
	if len(names) == 0 || len(names) == len(o.Recipe.Marks()) || !m.begin() {
		return
	}
	take := m.newTake()
	if take.Play(o.Recipe, m.as(m.owner, isolation.Setup)) {
		m.watch(take, views, calling(take.Fork(0, names), call), isolation.Act)
	}
}

// watch has the owner read before and after the stranger's act.
func (m *meeting) watch(take *links.Take, views []links.View, act read, label string) {
	views = views[:min(len(views), maxViews)]
	for _, view := range slices.Concat(views, views) {
		take.Send(view.Call, m.as(m.owner, isolation.Before))
	}
	if !m.model.World.Clean && m.namesStrangersOwn(take, views) {
		m.note("some changes by a stranger",
			"each actor's things have the same ids, so one might have hit a thing that the run did not make")
		return
	}
	act(m.as(m.stranger, label))
	for _, view := range views {
		label := isolation.After
		if view.Keyed() {
			label = isolation.AfterOpen
		}
		take.Send(view.Call, m.as(m.owner, label))
	}
}

// namesStrangersOwn says whether the id of the owner's thing may also be that of one which the stranger had
// before the run, as it is where each user's ids count from 1.
func (m *meeting) namesStrangersOwn(take *links.Take, views []links.View) bool {
	var made []string
	for _, x := range take.Exchanges {
		made = append(made, marks.Sent(x)...)
	}
	for _, view := range views {
		if view.Keyed() {
			x := take.Send(view.Call, m.as(m.stranger, ""))
			return marks.Worked(x) && len(marks.In(marks.Text(x))) == 0 && !marks.Empty(x)
		}
	}
	return slices.ContainsFunc(views, func(view links.View) bool {
		x := take.Send(view.Call, m.as(m.stranger, ""))
		return !marks.Shows(x, made...) && slices.ContainsFunc(idsIn(take.Exchanges), func(id string) bool {
			return isolation.Holds(x, id)
		})
	})
}

// idsIn returns the words with a digit in some answers.
func idsIn(answers []*scenario.Exchange) (ids []string) {
	for _, x := range answers {
		for pointer, value := range marks.Fields(x) {
			for word := range strings.FieldsFuncSeq(pointer+" "+value, func(r rune) bool {
				return strings.ContainsRune(` "':#,.()`, r)
			}) {
				if strings.ContainsAny(word, "0123456789") {
					ids = append(ids, word)
				}
			}
		}
	}
	return ids
}

package links

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Correction is the user's word on a tool, which wins over what its name suggests.
type Correction struct {
	Verb  signs.Verb
	Thing string
	// Takes says, by argument, where its value comes from: "TOOL" or "TOOL.MEMBER".
	Takes map[string]string
	// Ignored keeps the tool out of all recipes and comparisons.
	Ignored bool
}

// Model is what has been learned of a server. Tasks only read it, so they may be played side by side.
type Model struct {
	Operations []*Operation
	World      scenario.World

	given given
	// proven are the folders in which a file was made, and settled the plain values that have worked, by operation and
	// slot.
	proven  []string
	settled map[string][]any
	// extensions are those of the files that were made, by argument.
	extensions map[string]string
	// renewals counts the observations on a fresh server.
	renewals int
}

// New returns what the definitions alone tell. The corrections are by tool name.
func New(setting extend.Setting, corrections map[string]Correction) *Model {
	m := &Model{World: setting.World, given: givenIn(setting.World), settled: map[string][]any{},
		extensions: map[string]string{}}
	for _, definition := range setting.Tools {
		for _, o := range operationsOf(definition, m.World.Clean) {
			correction := corrections[o.Tool]
			if correction.Verb != "" {
				o.Verb = correction.Verb
			}
			if correction.Thing != "" {
				o.Thing = signs.Stems(correction.Thing)
				o.Slots = slotsOf(o)
			}
			o.takes, o.examples, o.tried = correction.Takes, setting.Examples[o.Tool], map[string]bool{}
			o.refusals = map[string]int{}
			if !correction.Ignored {
				m.Operations = append(m.Operations, o)
			}
		}
	}
	return m
}

// Task is a case that teaches something of one operation.
type Task struct {
	Operation *Operation
	// Key tells it from every other task.
	Key string
	// Promising is true of an early attempt that has all it needs. A short run is best spent on these.
	Promising bool
	// Play returns what to do to the model, which the caller does while no task is being played.
	Play func(s *rule.Session, choices generate.Chooser) (learn func())
}

// Tasks returns what is worth playing next. It is empty once there is nothing more to learn.
func (m *Model) Tasks() (tasks []Task) {
	var observations []Task
	// What makes things goes first, since the others are best tried on what it makes.
	for _, makers := range []bool{true, false} {
		var promising []Task
		for _, o := range m.Operations {
			if o.Makes() != makers {
				continue
			}
			p, found := m.nextPlan(o)
			switch {
			case found && o.Recipe == nil && len(o.tried) < promisingPlans && m.provides(o, p):
				task := m.attempt(o, p)
				task.Promising = true
				promising = append(promising, task)
			case found:
				tasks = append(tasks, m.attempt(o, p))
			case o.awaitsObservation():
				observations = append(observations, m.observation(o))
			}
		}
		if promising != nil {
			return promising
		}
	}
	return append(tasks, observations...)
}

// awaitsObservation says whether it is an operation's turn, which comes after those that its recipe builds on.
func (o *Operation) awaitsObservation() bool {
	if o.Recipe == nil || o.Reads() || o.Observed || o.broken {
		return false
	}
	return !slices.ContainsFunc(o.Recipe.Prelude(), func(call Call) bool {
		return !call.Reads() && !call.Observed && !call.broken && len(call.Recipe) < len(o.Recipe)
	})
}

// Abandon gives up an operation whose tasks cannot be played.
func (m *Model) Abandon(o *Operation) { o.broken = true }

// Study plays all tasks, each in the session that next returns. The choices name what it makes.
func (m *Model) Study(choices generate.Chooser, next func() *rule.Session) {
	for tasks := m.Tasks(); len(tasks) > 0; tasks = m.Tasks() {
		for _, task := range tasks {
			task.Play(next(), choices)()
		}
	}
}

// The most calls in the first attempt at an operation on a state, and in later ones.
const firstTries, laterTries = 12, 6

const slowCall = 3 * time.Second

// attempt builds a state, then varies a call until it works.
func (m *Model) attempt(o *Operation, p plan) Task {
	key := p.key()
	return Task{Operation: o, Key: o.Name + " after " + key, Play: func(s *rule.Session, choices generate.Chooser) func() {
		series := marks.NewSeries(choices)
		var prelude Recipe
		for _, supplier := range p.suppliers {
			prelude = joined(prelude, supplier.supply, series)
		}
		var refusals []string
		failed := func() { o.noteAttempt(key, refusals) }
		take := NewTake(s, series)
		if !take.Play(prelude) {
			return failed
		}
		b := m.bind(o, factsOf(prelude, take), p.score == 0 || o.Makes(), series, choices)
		tries := firstTries
		if len(o.tried) > 2 {
			tries = laterTries
		}
		for range tries {
			call := b.call()
			x := take.Send(call)
			if marks.Worked(x) {
				take.Exchanges = append(take.Exchanges, x)
				recipe := append(prelude, call)
				facts := factsOf(recipe, take)
				return func() { failed(); m.adopt(recipe, facts, b, p.score) }
			}
			refusals = append(refusals, quoted(marks.Words(x)))
			// Other rules report a crash or a hang, and no arguments mend what an upstream answers.
			unanswered := x.Reply == nil && x.Outcome != scenario.Refused
			if unanswered || len(x.Upstream) > 0 {
				return func() { failed(); m.Abandon(o) }
			}
			if x.Latency > slowCall || o.stuck(refusals) || !b.repair(marks.Words(x), take) {
				break
			}
		}
		return failed
	}}
}

func (o *Operation) noteAttempt(key string, refusals []string) {
	o.tried[key] = true
	for _, refusal := range refusals {
		o.refusal = cmp.Or(o.refusal, refusal)
		o.refusals[refusal]++
	}
}

// stuck says whether an attempt has twice in a row met a refusal that earlier ones could not get past.
func (o *Operation) stuck(refusals []string) bool {
	last := len(refusals) - 1
	return last > 0 && refusals[last] == refusals[last-1] && o.refusals[refusals[last]] >= firstTries
}

// adopt keeps a recipe, unless the operation has one that uses more of what others made.
func (m *Model) adopt(recipe Recipe, facts []fact, b *binding, promised int) {
	o, sources := b.op, map[string]string{}
	for i, s := range o.Slots {
		chosen := b.options[i][b.chosen[i]]
		text := jsonvalue.String(chosen.value)
		switch {
		case chosen.fact != nil:
			sources[s.Name] = chosen.fact.source()
		case b.omits(i):
		case marks.In(chosen.value) == nil:
			m.settled[o.Name+s.Pointer()] = []any{chosen.value}
			if s.isFolder() || s.Kind == ID {
				m.settled[s.Name] = []any{chosen.value}
			}
		case s.Kind == Path && !o.Reads() && o.Verb != signs.Deletes:
			folder, _ := path.Split(text)
			m.extensions[s.Name] = cmp.Or(m.extensions[s.Name], path.Ext(text))
			m.proven = distinct(append(m.proven, strings.TrimSuffix(folder, "/")))
		}
	}
	score := min(promised, b.score())
	if o.Recipe == nil || score > o.score {
		o.Recipe, o.supply, o.facts, o.score = recipe, recipe, facts, score
		o.Views, o.Unseen, o.Observed, o.sources = nil, nil, false, sources
	}
}

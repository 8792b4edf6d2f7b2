// Package links learns how a server's tools hang together: which create, read, change and delete which things,
// which outputs feed which inputs, and so which calls make a tool succeed.
package links

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Call is one call of a recipe. Its texts hold marks, which are new each time that it is played, and links to
// the answers of earlier calls.
type Call struct {
	*Operation
	Arguments any
}

// With returns the call with one argument changed.
func (c Call) With(path []string, value any) Call {
	c.Arguments = jsonvalue.With(c.Arguments, path, value)
	return c
}

// Recipe is a call that has succeeded, after the calls that build the state for it.
type Recipe []Call

// Last returns the call that the recipe is for.
func (r Recipe) Last() Call { return r[len(r)-1] }

// Prelude returns the calls before it.
func (r Recipe) Prelude() Recipe { return slices.Clip(r[:len(r)-1]) }

// Marks returns all that the calls hold.
func (r Recipe) Marks() []string {
	arguments := make([]any, len(r))
	for i, call := range r {
		arguments[i] = call.Arguments
	}
	return marks.In(arguments)
}

// Own returns the marks that a step is the first to send.
func (r Recipe) Own(step int) []string {
	earlier := r[:step].Marks()
	return slices.DeleteFunc(marks.In(r[step].Arguments), func(mark string) bool { return slices.Contains(earlier, mark) })
}

// link stands for a part of the answer to a step of the same recipe.
func link(step int, pointer, pattern string) string {
	return fmt.Sprintf("‹@%d %s %s›", step, pointer, pattern)
}

var linkPattern = regexp.MustCompile(`‹@(\d+) (\S+) ([^›]*)›`)

// LinkedSteps returns the steps whose answers a value takes something from.
func LinkedSteps(value any) (steps []int) {
	for _, match := range linkPattern.FindAllStringSubmatch(jsonvalue.Text(value), -1) {
		step, _ := strconv.Atoi(match[1])
		steps = append(steps, step)
	}
	return steps
}

// rewrite changes the marks, then the links, in the texts of a value.
func rewrite(value any, mark func(string) string, follow func(step int, pointer, pattern string) string) any {
	return generate.Rewrite(value, func(text string) any {
		return linkPattern.ReplaceAllStringFunc(marks.Replace(text, mark), func(each string) string {
			match := linkPattern.FindStringSubmatch(each)
			step, _ := strconv.Atoi(match[1])
			return follow(step, match[2], match[3])
		})
	})
}

// Take is one playing of a recipe, with marks of its own.
type Take struct {
	Session *rule.Session
	// Exchanges are those of the steps played.
	Exchanges []*scenario.Exchange

	series *marks.Series
	names  map[string]string
}

// NewTake begins a take.
func NewTake(session *rule.Session, series *marks.Series) *Take {
	return &Take{Session: session, series: series, names: map[string]string{}}
}

// Mark returns what a mark of the recipe is in this take.
func (t *Take) Mark(inRecipe string) string {
	if t.names[inRecipe] == "" {
		t.names[inRecipe] = t.series.Next()
	}
	return t.names[inRecipe]
}

// Marks is Mark for several.
func (t *Take) Marks(inRecipe []string) []string {
	all := make([]string, len(inRecipe))
	for i, mark := range inRecipe {
		all[i] = t.Mark(mark)
	}
	return all
}

// Fork returns a take that shares the first steps of this one, and these marks of the recipe. Its others are new.
func (t *Take) Fork(steps int, shared []string) *Take {
	fork := NewTake(t.Session, t.series)
	fork.Exchanges = slices.Clone(t.Exchanges[:steps])
	for _, mark := range shared {
		fork.names[mark] = t.Mark(mark)
	}
	return fork
}

// Arguments returns those of a call as they are sent. It fails if the call needs an answer that has not come.
func (t *Take) Arguments(call Call) (arguments any, ok bool) {
	ok = true
	arguments = rewrite(call.Arguments, t.Mark, func(step int, pointer, pattern string) string {
		if step >= len(t.Exchanges) || t.Exchanges[step].Reply == nil {
			ok = false
			return ""
		}
		return t.Session.Ref(t.Exchanges[step], pointer, pattern)
	})
	return arguments, ok
}

// Send makes a call that is no step of the recipe.
func (t *Take) Send(call Call, options ...rule.Option) *scenario.Exchange {
	arguments, ok := t.Arguments(call)
	if !ok {
		return &scenario.Exchange{Outcome: scenario.Refused}
	}
	return t.Session.Call(call.Tool, arguments, options...)
}

// Step makes the next call of the recipe.
func (t *Take) Step(call Call, options ...rule.Option) *scenario.Exchange {
	x := t.Send(call, options...)
	t.Exchanges = append(t.Exchanges, x)
	return x
}

// Play makes the next calls of the recipe, and says whether they all worked.
func (t *Take) Play(calls Recipe, options ...rule.Option) bool {
	for _, call := range calls {
		if !marks.Worked(t.Step(call, options...)) {
			return false
		}
	}
	return true
}

// joined returns one recipe after another, with new marks in the second.
func joined(first, second Recipe, series *marks.Series) Recipe {
	if len(first) == 0 {
		return slices.Clone(second)
	}
	renaming := NewTake(nil, series)
	all := slices.Clone(first)
	for _, call := range second {
		call.Arguments = rewrite(call.Arguments, renaming.Mark, func(step int, pointer, pattern string) string {
			return link(step+len(first), pointer, pattern)
		})
		all = append(all, call)
	}
	return all
}

// Name says what a mark of the recipe is in this take.
func (t *Take) Name(inRecipe, mark string) { t.names[inRecipe] = mark }

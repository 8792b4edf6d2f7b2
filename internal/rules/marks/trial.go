package marks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Kind is the question that a trial asks. It is written into reproducers, so its values must not change.
type Kind string

// The kinds.
const (
	Create    Kind = "create"    // can what was made be read?
	Update    Kind = "update"    // does the second of two marks take the place of the first?
	Untouched Kind = "untouched" // do the fields that an update leaves out stay?
	Durable   Kind = "durable"   // is a write still there after a restart?
	Value     Kind = "value"     // does a value come back as it went in?
	Delete    Kind = "delete"
	Fail      Kind = "fail"   // does a call that fails leave no trace?
	Ghost     Kind = "ghost"  // what comes of naming a thing that does not exist?
	Read      Kind = "read"   // does a read-only tool change nothing?
	Repeat    Kind = "repeat" // does a second, equal call change nothing?
	Keep      Kind = "keep"   // is what was stored still there after a call?
	Collide   Kind = "collide"
	Neighbour Kind = "neighbour" // does a call on one thing leave another alone?
	Race      Kind = "race"
	Page      Kind = "page"
)

// Role is the part that a step plays in a trial.
type Role string

// The roles.
const (
	Setup   Role = "setup"   // builds the state
	Before  Role = "before"  // a read before the act
	Act     Role = "act"     // the call that is judged
	Control Role = "control" // a call like the act, without what is special about it
	Pause   Role = "pause"   // gives a store that is eventually consistent its time
	After   Role = "after"   // a read that is judged
	Glance  Role = "glance"  // a read that only decides how the trial goes on
)

const labelPrefix = "compare "

// Label is the label of a step in a trial.
type Label struct {
	Kind   Kind
	Series string
	Role   Role
	// Setups is how many Setup steps came before. A trial that has lost one proves nothing.
	Setups int
	// Notes are the marks that the step is about, or other words that its rule knows.
	Notes []string
}

func (l Label) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s%s %s %s %d %s", labelPrefix, l.Kind, l.Series, l.Role, l.Setups,
		strings.Join(l.Notes, " ")))
}

func parseLabel(text string) (label Label, ok bool) {
	rest, ours := strings.CutPrefix(text, labelPrefix)
	if !ours {
		return Label{}, false
	}
	words := strings.Fields(rest)
	if len(words) < 4 {
		return Label{}, false
	}
	setups, err := strconv.Atoi(words[3])
	return Label{Kind(words[0]), words[1], Role(words[2]), setups, words[4:]}, err == nil
}

// Notes returns those in the label of a step.
func Notes(x *scenario.Exchange) []string {
	label, _ := parseLabel(x.Step.Label)
	return label.Notes
}

// Noted says whether the label of a step has a note.
func Noted(x *scenario.Exchange, note string) bool { return slices.Contains(Notes(x), note) }

// Followed returns the marks in the label of a step.
func Followed(x *scenario.Exchange) []string { return In(strings.Join(Notes(x), " ")) }

// Notes that are no marks.
const (
	// Unsure says that the tool's name or words allow for what the trial may show, so that it is only information.
	Unsure = "unsure"
	// Keyed is on a read that names the thing, and so cannot have left it out for want of room.
	Keyed = "keyed"
	// Whole is on a read that is meant to give all of a text.
	Whole = "whole"
	// Cursor is on the pages of a tool that pages by cursor.
	Cursor = "cursor"
	// Field is on a write in a race that sets one field, and follows its new and its old mark.
	Field = "field"
)

// Trial is the steps of one comparison.
type Trial struct {
	Kind Kind
	// Calls holds the calls in each role, in order.
	Calls             map[Role][]*scenario.Exchange
	Paused, Restarted bool

	// indirect is true if a call was answered with a question or a task, whose outcome lies elsewhere.
	indirect bool
	series   string
	setups   int
}

// Act returns the first call that is judged.
func (t *Trial) Act() *scenario.Exchange { return t.Calls[Act][0] }

// Staged returns the marks that the setup sent.
func (t *Trial) Staged() (all []string) {
	for _, x := range t.Calls[Setup] {
		all = append(all, Sent(x)...)
	}
	return In(strings.Join(all, " "))
}

// Twins returns the calls in a role that have the tool and the arguments of another.
func (t *Trial) Twins(role Role, x *scenario.Exchange) []*scenario.Exchange {
	return slices.DeleteFunc(slices.Clone(t.Calls[role]), func(other *scenario.Exchange) bool {
		return !SameCall(x, other)
	})
}

// SameCall says whether two calls have the same tool and arguments.
func SameCall(a, b *scenario.Exchange) bool {
	return a.Tool == b.Tool && jsonvalue.Equal(toolinfo.Arguments(a.Sent), toolinfo.Arguments(b.Sent))
}

// whole says whether the act was answered, on the state that it was meant for.
func (t *Trial) whole() bool {
	failed := func(x *scenario.Exchange) bool { return !Worked(x) }
	answered := len(t.Calls[Act]) > 0 && t.Act().Reply != nil
	return answered && !t.indirect && len(t.Calls[Setup]) == t.setups && !slices.ContainsFunc(t.Calls[Setup], failed)
}

type trialsKey struct{}

// Trials returns the whole trials of a kind in a trace.
func Trials(p *rule.Pass, kind Kind) (found []*Trial) {
	if !slices.ContainsFunc(p.Trace.Steps, isOurs) {
		return nil
	}
	for _, t := range rule.Shared(p, trialsKey{}, gather) {
		if t.Kind == kind {
			found = append(found, t)
		}
	}
	return found
}

func isOurs(step scenario.Step) bool { return strings.HasPrefix(step.Label, labelPrefix) }

func gather(trace *scenario.Trace) (all []*Trial) {
	trialOf := func(label Label) *Trial {
		at := slices.IndexFunc(all, func(t *Trial) bool { return t.series == label.Series && t.Kind == label.Kind })
		if at >= 0 {
			return all[at]
		}
		all = append(all, &Trial{Kind: label.Kind, series: label.Series, Calls: map[Role][]*scenario.Exchange{}})
		return all[len(all)-1]
	}
	for _, x := range trace.Exchanges {
		label, ok := parseLabel(x.Step.Label)
		if ok && x.Tool != "" && x.Outcome != scenario.Refused {
			t := trialOf(label)
			t.Calls[label.Role] = append(t.Calls[label.Role], x)
			t.indirect = t.indirect || x.Result() != nil && protocol.KindOf(trace.Revision, x) != protocol.Complete
			t.setups = max(t.setups, label.Setups)
		}
	}
	current := &Trial{}
	for _, step := range trace.Steps {
		if label, ok := parseLabel(step.Label); ok {
			current = trialOf(label)
			current.Paused = current.Paused || step.Type == scenario.Delay
		}
		current.Restarted = current.Restarted || step.Operation == scenario.Restart
	}
	return slices.DeleteFunc(all, func(t *Trial) bool { return !t.whole() })
}

// maxSide is how much of an answer is shown as one side of a comparison.
const maxSide = 200

// Side words an answer as one side of a comparison: the part around a mark, if it holds it.
func Side(caption string, x *scenario.Exchange, mark string) string {
	words := strings.Join(strings.Fields(Text(x)), " ")
	if own := strings.Join(strings.Fields(Words(x)), " "); own != "" &&
		strings.Contains(own, mark) == strings.Contains(words, mark) {
		words = own
	}
	if at := strings.Index(words, mark); at > maxSide/2 && len(words) > maxSide {
		words = "…" + strings.ToValidUTF8(words[at-maxSide/4:], "")
	}
	return fmt.Sprintf("%s, %s: %s", caption, x.Tool, jsonvalue.Clip(words, maxSide))
}

// Sides joins the sides of a comparison.
func Sides(sides ...string) string { return strings.Join(sides, " ┃ ") }

package compare

import (
	"encoding/json"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/rule"
)

// varied returns a call on the state that its recipe builds, with one argument changed. While there is still
// something to learn or compare it only reads, so that the store stays small.
func (a *agenda) varied(choices generate.Chooser, onlyReading bool) item {
	o := generate.Pick(choices, a.model.Operations)
	for try := 0; try < 8 && (o.Recipe == nil || onlyReading && !o.Reads()); try++ {
		o = generate.Pick(choices, a.model.Operations)
	}
	recipe := o.Recipe
	if recipe == nil {
		recipe = links.Recipe{{Operation: o, Arguments: o.Schema.Minimal()}}
	}
	call, hostile := recipe.Last(), false
	if len(o.Slots) > 0 {
		s := generate.Pick(choices, o.Slots)
		attacks := slices.DeleteFunc(s.Hostile(!o.Reads()), func(attack generate.Attack) bool {
			_, isRaw := attack.Value.(json.RawMessage)
			return isRaw || attack.Costly || attack.Kind == generate.HugeNumber || attack.Kind == generate.TooDeepToSend
		})
		changed := s.Another(choices)
		hostile = len(attacks) > 0 && choices.Intn(2) == 1
		if hostile {
			changed = generate.Pick(choices, attacks).Value
		}
		call = call.Set(s, changed)
	}
	return item{key: o.Name + "/varied", op: o, teaches: true, hostile: hostile,
		play: func(s *rule.Session, choices generate.Chooser) func() {
			if take := links.NewTake(s, marks.NewSeries(choices)); take.Play(recipe.Prelude()) {
				take.Step(call)
			}
			return nil
		}}
}

package fault

import (
	"encoding/json"
	"iter"
	"math/big"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	drawsPerForm = 12
	// editedEnd is how many of a text's last characters are tried one by one.
	editedEnd = 40
)

// nearby yields other values of a scalar's own type, the most telling first.
func (c *corrupter) nearby(p place) iter.Seq[any] {
	return func(yield func(any) bool) {
		var candidates []any
		switch v := p.value.(type) {
		case bool:
			candidates = []any{!v}
		case json.Number:
			candidates = c.numbers(v, p.forms)
		case string:
			if c.token != "" && !yield(c.token) {
				return
			}
			candidates = c.texts(v)
		default:
			return
		}
		_, isText := p.value.(string)
		for _, candidate := range slices.Concat(candidates, named(p.forms)) {
			if _, alike := candidate.(string); alike == isText && candidate != nil && !yield(candidate) {
				return
			}
		}
	}
}

func exact(value any) *big.Rat {
	number, isNumber := value.(json.Number)
	if !isNumber || jsonvalue.Enormous(string(number)) {
		return nil
	}
	rational, _ := new(big.Rat).SetString(string(number))
	return rational
}

func (c *corrupter) numbers(original json.Number, forms []schema.Alternative) (candidates []any) {
	from := exact(original)
	if from == nil {
		from = new(big.Rat)
	}
	add := func(number *big.Rat) {
		if digits, finite := number.FloatPrec(); finite {
			candidates = append(candidates, json.Number(number.FloatString(digits)))
		}
	}
	steps, bounds := []*big.Rat{big.NewRat(1, 1)}, []*big.Rat{}
	for _, form := range forms {
		if step := exact(form.Keywords["multipleOf"]); step != nil {
			steps = append(steps, step)
		}
		for _, keyword := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"} {
			if bound := exact(form.Keywords[keyword]); bound != nil {
				bounds = append(bounds, bound)
			}
		}
	}
	far := int64(100_001 + 10*c.random.IntN(89_999))
	steps = append(steps, big.NewRat(1, 100_000))
	for _, times := range []int64{far, -far, 2 + far%7, 1, -1, 2, -2} {
		for _, step := range steps {
			add(new(big.Rat).Add(from, new(big.Rat).Mul(step, big.NewRat(times, 1))))
		}
	}
	for _, bound := range bounds {
		add(new(big.Rat).Quo(new(big.Rat).Add(from, bound), big.NewRat(2, 1)))
		add(new(big.Rat).Add(bound, steps[0]))
		add(new(big.Rat).Sub(bound, steps[0]))
	}
	return append(candidates, json.Number("0"))
}

func significantDigits(number string) int {
	return len(strings.Trim(strings.NewReplacer("-", "", ".", "").Replace(number), "0"))
}

// shift moves a digit or a letter within its class, so that hexadecimal stays so.
func shift(r rune, by int) rune {
	for _, class := range [][2]rune{{'0', '9'}, {'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}} {
		if size := int(class[1]-class[0]) + 1; r >= class[0] && r <= class[1] {
			return class[0] + rune(((int(r-class[0])+by)%size+size)%size)
		}
	}
	return r
}

// texts keeps the look of a text: first with other digits, then with one other character, then of another length.
func (c *corrupter) texts(original string) []any {
	const maxEdited = 4096
	candidates := []any{strings.Map(func(r rune) rune {
		if r > '9' {
			return r
		}
		return shift(r, 1+c.random.IntN(9))
	}, original)}
	runes := []rune(original)
	if len(runes) > maxEdited {
		candidates, runes = append(candidates, string(runes[1:])), runes[:maxEdited]
	}
	for i := len(runes) - 1; i >= max(0, len(runes)-editedEnd); i-- {
		for _, by := range []int{1 + c.random.IntN(5), 1, -1} {
			edited := slices.Clone(runes)
			edited[i] = shift(edited[i], by)
			candidates = append(candidates, string(edited))
		}
	}
	if last := len(runes) - 1; last >= 0 {
		candidates = append(candidates, original+string(runes[last]), string(runes[:last]), "a"+string(runes[1:]))
	}
	return append(candidates, original+"a", original+"0", "")
}

// reshaped yields values of any type for a place.
func (c *corrupter) reshaped(p place) iter.Seq[any] {
	return func(yield func(any) bool) {
		candidates := named(p.forms)
		switch v := p.value.(type) {
		case map[string]any:
			candidates = append(candidates, c.reshapedObject(v, p.forms)...)
		case []any:
			candidates = append(candidates, c.reshapedArray(v, p.forms)...)
		}
		for _, candidate := range append(candidates, c.samples(p.forms)...) {
			if !yield(candidate) {
				return
			}
		}
	}
}

func (c *corrupter) reshapedObject(members map[string]any, forms []schema.Alternative) (candidates []any) {
	for _, key := range jsonvalue.Keys(members) {
		candidates = append(candidates, jsonvalue.With(members, []string{key}, jsonvalue.Remove))
	}
	for _, form := range forms {
		for _, key := range append(jsonvalue.Keys(jsonvalue.Object(form.Keywords, "properties")), "corrupted") {
			if _, present := members[key]; !present {
				for _, sample := range c.samples(schema.Alternatives(c.root, form.Member(key))) {
					candidates = append(candidates, jsonvalue.With(members, []string{key}, sample))
				}
			}
		}
	}
	return candidates
}

func (c *corrupter) reshapedArray(items []any, forms []schema.Alternative) (candidates []any) {
	if len(items) > 0 {
		reversed := slices.Clone(items)
		slices.Reverse(reversed)
		candidates = append(candidates, items[:len(items)-1], reversed, append(slices.Clip(items), items[len(items)-1]))
	}
	for _, form := range forms {
		for _, sample := range c.samples(schema.Alternatives(c.root, form.Item(len(items)))) {
			candidates = append(candidates, append(slices.Clip(items), sample))
		}
	}
	return candidates
}

type choices struct{ *corrupter }

func (c choices) Intn(n int) int { return c.random.IntN(max(1, n)) }

// samples aims at values that the forms allow.
func (c *corrupter) samples(forms []schema.Alternative) []any {
	values := named(forms)
	for _, form := range forms {
		holder := map[string]any{"type": "object", "required": []any{"value"}, "properties": map[string]any{"value": form.Keywords}}
		for _, keyword := range []string{"$defs", "definitions"} {
			if definitions := c.root[keyword]; definitions != nil {
				holder[keyword] = definitions
			}
		}
		for range drawsPerForm {
			text := jsonvalue.Text(generate.ValidObject(holder, choices{c})["value"])
			if value, err := jsonvalue.Parse([]byte(strings.ReplaceAll(text, scenario.Placeholder(scenario.VarListener), "example.invalid"))); err == nil {
				values = append(values, value)
			}
		}
		if form.Type() == "number" || form.Type() == "integer" {
			values = append(values, c.numbers("0", []schema.Alternative{form})...)
		}
	}
	return append(values, nil, true, false, "", []any{}, map[string]any{})
}

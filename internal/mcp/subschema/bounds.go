package subschema

import (
	"encoding/json"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const unlimited = math.MaxInt32

// sizeKeywords are the keywords for the least and the greatest size of each type that has one.
var sizeKeywords = map[string][2]string{
	"string": {"minLength", "maxLength"},
	"array":  {"minItems", "maxItems"},
	"object": {"minProperties", "maxProperties"},
}

// sizes returns the range of a shape's length, or of its count of items or members.
func (s shape) sizes() (least, most int) {
	most = unlimited
	keywords := sizeKeywords[s.kind]
	for _, layer := range s.layers {
		if size, set := jsonvalue.Float(layer, keywords[0]); set {
			least = max(least, int(min(size, unlimited)))
		}
		if size, set := jsonvalue.Float(layer, keywords[1]); set {
			most = min(most, int(min(size, unlimited)))
		}
		if first, rest := tuple(layer); s.kind == "array" && rest == false {
			most = min(most, len(first))
		}
	}
	if s.kind == "object" {
		least = max(least, len(s.texts("required")))
	}
	return least, most
}

// bound is one end of a range of numbers. Its value is nil where there is none.
type bound struct {
	value     *big.Rat
	exclusive bool
	// written is how the schema put it.
	written string
}

// end picks the lower or the upper bound. Its sign is the direction in which that bound tightens.
type end struct {
	inclusive, exclusive string
	sign                 int
}

var (
	lower = end{"minimum", "exclusiveMinimum", 1}
	upper = end{"maximum", "exclusiveMaximum", -1}
	// safeInteger is the bound that Zod 4 writes on every integer. JavaScript carries no greater one exactly.
	safeInteger = big.NewRat(1<<53-1, 1)
)

func exact(value any) *big.Rat {
	text, isNumber := value.(json.Number)
	if !isNumber || jsonvalue.Enormous(string(text)) {
		return nil
	}
	number, _ := new(big.Rat).SetString(string(text))
	return number
}

func decimal(number *big.Rat) json.Number {
	if number.IsInt() {
		return json.Number(number.Num().String())
	}
	return json.Number(strings.TrimRight(number.FloatString(12), "0"))
}

func floor(number *big.Rat) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Div(number.Num(), number.Denom()))
}

func plus(number *big.Rat, numerator, denominator int64) *big.Rat {
	return new(big.Rat).Add(number, big.NewRat(numerator, denominator))
}

func (s shape) bound(e end) bound {
	tightest := bound{written: "none"}
	for _, layer := range s.layers {
		for _, keyword := range []string{e.inclusive, e.exclusive} {
			b := bound{value: exact(layer[keyword]), exclusive: keyword == e.exclusive || layer[e.exclusive] == true}
			if b.value == nil || b.value.Sign() == -e.sign && new(big.Rat).Abs(b.value).Cmp(safeInteger) >= 0 {
				continue
			}
			b.written = jsonvalue.Text(layer[keyword])
			if b.exclusive {
				b.written += " (exclusive)"
			}
			if s.kind == "integer" {
				b = e.whole(b)
			}
			if e.tighter(b, tightest) {
				tightest = b
			}
		}
	}
	return tightest
}

// whole moves a bound to the nearest integer that it allows.
func (e end) whole(b bound) bound {
	nearest := floor(b.value)
	if !e.allows(b, nearest) {
		nearest = plus(nearest, int64(e.sign), 1)
	}
	return bound{value: nearest, written: b.written}
}

// tighter says whether a refuses a number that b allows.
func (e end) tighter(a, b bound) bool {
	if a.value == nil || b.value == nil {
		return a.value != nil
	}
	order := a.value.Cmp(b.value) * e.sign
	return order > 0 || order == 0 && a.exclusive && !b.exclusive
}

func (e end) allows(b bound, number *big.Rat) bool { return !e.tighter(b, bound{value: number}) }

// steps returns the numbers of which a value must be a multiple.
func (s shape) steps() (all []*big.Rat) {
	for _, layer := range s.layers {
		if step := exact(layer["multipleOf"]); step != nil && step.Sign() > 0 {
			all = append(all, step)
		}
	}
	return all
}

func divides(step, number *big.Rat) bool { return new(big.Rat).Quo(number, step).IsInt() }

// onlyMultiplesOf says whether every number of the shape is known to be a multiple of the step.
func (s shape) onlyMultiplesOf(step *big.Rat) bool {
	own := s.steps()
	if s.kind == "integer" {
		own = append(own, big.NewRat(1, 1))
	}
	return slices.ContainsFunc(own, func(other *big.Rat) bool { return divides(step, other) })
}

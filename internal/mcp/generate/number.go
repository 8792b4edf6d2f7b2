package generate

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// bounds is a closed range. An exclusive end is moved to the next float inside.
type bounds struct{ low, high float64 }

var unbounded = bounds{math.Inf(-1), math.Inf(1)}

func (r bounds) holds(number float64) bool { return r.low <= number && number <= r.high }
func (r bounds) and(other bounds) bounds {
	return bounds{max(r.low, other.low), min(r.high, other.high)}
}

// near returns the part of the range within another, or else a like stretch at its nearest end.
func (r bounds) near(wanted bounds) bounds {
	switch width := wanted.high - wanted.low; {
	case r.low > wanted.high:
		return r.and(bounds{r.low, r.low + width})
	case r.high < wanted.low:
		return r.and(bounds{r.high - width, r.high})
	}
	return r.and(wanted)
}

func boundsOf(s map[string]any) bounds {
	r := unbounded
	if low, ok := jsonvalue.Float(s, "minimum"); ok {
		r.low = low
	}
	if high, ok := jsonvalue.Float(s, "maximum"); ok {
		r.high = high
	}
	if low, ok := jsonvalue.Float(s, "exclusiveMinimum"); ok || jsonvalue.True(s, "exclusiveMinimum") {
		if !ok {
			low = r.low // the form of draft-04 and OpenAPI 3.0
		}
		r.low = max(r.low, math.Nextafter(low, math.Inf(1)))
	}
	if high, ok := jsonvalue.Float(s, "exclusiveMaximum"); ok || jsonvalue.True(s, "exclusiveMaximum") {
		if !ok {
			high = r.high
		}
		r.high = min(r.high, math.Nextafter(high, math.Inf(-1)))
	}
	return r
}

func (f facts) bounds() bounds {
	r := unbounded
	for _, n := range f {
		r = r.and(n.bounds)
	}
	return r
}

func exact(value any) *big.Rat {
	if _, isNumber := jsonvalue.Float(value); !isNumber || jsonvalue.Enormous(jsonvalue.Text(value)) {
		return nil
	}
	ratio, _ := new(big.Rat).SetString(jsonvalue.Text(value))
	return ratio
}

func whole(number int) json.Number { return json.Number(strconv.Itoa(number)) }

// Decimal writes a number as JSON, without an exponent where that is short enough.
func Decimal(number float64) json.Number {
	if math.Abs(number) >= 1e21 || number != 0 && math.Abs(number) < 1e-9 {
		return json.Number(strconv.FormatFloat(max(-math.MaxFloat64, min(number, math.MaxFloat64)), 'g', -1, 64))
	}
	if number == 0 {
		return "0"
	}
	return json.Number(strconv.FormatFloat(number, 'f', -1, 64))
}

// step returns the least number of which every valid one is a multiple, or nil if there is none.
func (f facts) step(t types) (step *big.Rat) {
	for _, n := range f {
		for _, other := range n.multiples {
			step = leastMultiple(step, other)
		}
	}
	if step != nil && t == integerType {
		return leastMultiple(step, big.NewRat(1, 1))
	}
	return step
}

func leastMultiple(a, b *big.Rat) *big.Rat {
	if a == nil {
		return b
	}
	numerator := new(big.Int).Mul(a.Num(), b.Num())
	numerator.Quo(numerator, new(big.Int).GCD(nil, nil, a.Num(), b.Num()))
	return new(big.Rat).SetFrac(numerator, new(big.Int).GCD(nil, nil, a.Denom(), b.Denom()))
}

// nearest returns a valid number close to the one wanted.
func (f facts) nearest(wanted float64, t types) (json.Number, bool) {
	r := f.bounds()
	wanted = max(r.low, min(wanted, r.high))
	if math.IsInf(wanted, 0) || r.low > r.high {
		return "", false
	}
	if step := f.step(t); step != nil {
		size, _ := step.Float64()
		for _, offset := range []float64{0, 1, -1} {
			times := new(big.Rat).SetFloat64(math.Round(wanted/size) + offset)
			if times == nil {
				break
			}
			digits, _ := times.Mul(times, step).FloatPrec()
			if number, _ := times.Float64(); r.holds(number) {
				return json.Number(times.FloatString(digits)), true
			}
		}
		return "", false
	}
	grains := []float64{1}
	if t == fractionType {
		grains = []float64{1e3, 1e6, 1e12}
	}
	for _, grain := range grains {
		for _, offset := range []float64{0, 1, -1} {
			if number := (math.Round(wanted*grain) + offset) / grain; r.holds(number) {
				return Decimal(number), true
			}
		}
	}
	return Decimal(wanted), t == fractionType || wanted == math.Trunc(wanted)
}

func (b *builder) number(f facts, t types, hint Hint) (any, bool) {
	if hint.kind == portNumber {
		if r := f.bounds(); r.holds(32768) && r.holds(65535) {
			return port, true
		}
		return b.fail(onlyForeign)
	}
	if hint.kind == duration {
		return f.briefest(t, hint, b.c)
	}
	r := f.bounds().near(hint.usual(f.bounds()))
	wanted := max(r.low, min(1, r.high))
	switch b.c.Intn(8) {
	case 0:
		if hint.kind == plain {
			wanted = max(r.low, min(0, r.high))
		}
	case 1:
		wanted = min(r.high, max(r.low, 0)+float64(b.c.Intn(10)))
	default:
		wanted = r.low + (r.high-r.low)*float64(b.c.Intn(1<<20+1))/(1<<20)
	}
	if hint.kind == quantity && t == fractionType && b.c.Intn(8) < 7 {
		if number, ok := f.nearest(wanted, integerType); ok {
			return number, true
		}
	}
	return f.nearest(wanted, t)
}

// briefest returns a time that keeps a call short. A limit is given 1, since 0 may mean none.
func (f facts) briefest(t types, hint Hint, c Chooser) (any, bool) {
	if allowed, _ := f.types(); allowed&fractionType != 0 && f.bounds().low > 0 {
		t = fractionType
	}
	switch {
	case strings.Contains(hint.name, "timeout"):
		return f.nearest(1, t)
	case t == fractionType:
		return f.nearest(float64(c.Intn(3))/1000, t)
	}
	return f.nearest(0, t)
}

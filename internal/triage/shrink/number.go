package shrink

import (
	"encoding/json"
	"math"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// exactIntegers is the end of the range in which every integer is a float64.
const exactIntegers = 1 << 53

// number is the best value so far for a slot.
type number struct {
	slot    generate.Slot
	try     func(any) bool
	value   float64
	written json.Number
}

// shrinkNumber prefers whole to fractional and positive to negative, and moves towards zero.
func shrinkNumber(slot generate.Slot, written json.Number, try func(any) bool) {
	n := &number{slot: slot, try: try, written: written}
	n.value, _ = jsonvalue.Float(written)
	if n.moveTo(true, 0) {
		return
	}
	if n.value < 0 && !slot.IsQuantity() {
		n.moveTo(jsonvalue.Type(written) == "integer", -n.value)
	}
	sign, whole := math.Copysign(1, n.value), math.Trunc(n.value)
	if n.value != whole && !n.moveTo(true, whole, whole+sign) {
		n.moveTo(false, sign/2, whole+sign/2, math.Round(n.value*10)/10)
		return
	}
	if math.Abs(n.value) > exactIntegers && !n.moveTo(true, sign*exactIntegers) {
		return
	}
	Least(1, int(math.Abs(n.value)), func(size int) bool {
		// Between two multiples lies nothing valid, so what rounds to the present value counts as it.
		near, _ := slot.Nearest(sign*float64(size), true)
		return near == n.written && slot.Fits(n.written) || n.moveTo(true, sign*float64(size))
	})
}

// moveTo adopts the first of the wanted numbers, or of their valid neighbours, that is simpler and works.
func (n *number) moveTo(integer bool, wanted ...float64) bool {
	for _, each := range wanted {
		near, found := generate.Decimal(each), true
		if n.slot.Fits(n.slot.Value) {
			near, found = n.slot.Nearest(each, integer)
		}
		if found && n.simpler(near) && n.try(near) {
			n.value, _ = jsonvalue.Float(near)
			n.written = near
			return true
		}
	}
	return false
}

func (n *number) simpler(written json.Number) bool {
	value, _ := jsonvalue.Float(written)
	smaller := math.Abs(value) < math.Abs(n.value)
	unsigned := value == -n.value && n.value < 0
	rounded := len(written) < len(n.written) && math.Abs(value-n.value) < 1
	return smaller || unsigned || rounded
}

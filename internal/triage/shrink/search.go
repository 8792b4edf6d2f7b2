package shrink

import (
	"math"
	"slices"
)

// Least returns the least number from low to high that works, given that high does and that all above
// one that works do. It asks about both ends first, since the answer is mostly there.
func Least(low, high int, works func(int) bool) int {
	if low >= high || works(low) {
		return min(low, high)
	}
	if high-low == 1 || !works(high-1) {
		return high
	}
	for high--; high-low > 1; {
		middle := low + (high-low)/2
		if high > 16*(low+1) {
			middle = int(math.Sqrt(float64(low+1) * float64(high)))
		}
		if works(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// maxPieces is the length up to which each item or character is tried on its own.
const maxPieces = 32

// shorten cuts the end of a list, then its start, then single items.
func shorten[T any](items []T, least int, try func([]T) bool) []T {
	head := Least(least, len(items), func(length int) bool { return try(items[:length:length]) })
	tail := Least(least, head, func(length int) bool { return try(items[head-length : head]) })
	items = items[head-tail : head]
	if len(items) > maxPieces {
		return items
	}
	for i := len(items) - 2; i > 0 && len(items) > least; i-- {
		fewer := slices.Delete(slices.Clone(items), i, i+1)
		if try(fewer) {
			items = fewer
		}
	}
	return items
}

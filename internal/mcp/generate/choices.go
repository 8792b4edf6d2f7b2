// Package generate makes valid, invalid and hostile values for a JSON Schema, from a stream of choices.
package generate

import "math/rand/v2"

// Chooser is the only source of variety. Zero is always the simplest choice.
type Chooser interface {
	// Intn returns a number from 0 to n-1.
	Intn(n int) int
}

// Choices are random, and the same for the same seed and index.
type Choices struct{ random *rand.Rand }

// NewChoices derives a stream from a run's seed and a case's index.
func NewChoices(seed, index uint64) *Choices {
	return &Choices{rand.New(rand.NewPCG(seed, index*0x9e3779b97f4a7c15+1))}
}

// Intn returns a number from 0 to n-1.
func (c *Choices) Intn(n int) int {
	if n <= 1 {
		return 0
	}
	return int(c.random.Uint64N(uint64(n)))
}

// Nth takes the nth option of the first real choice, and the simplest ever after.
func Nth(n int) Chooser { return &nth{n} }

// Simplest always takes the simplest option.
func Simplest() Chooser { return Nth(0) }

type nth struct{ next int }

func (c *nth) Intn(n int) int {
	if n <= 1 {
		return 0
	}
	choice := min(c.next, n-1)
	c.next = 0
	return choice
}

// Pick returns one of the options.
func Pick[T any](c Chooser, options []T) T { return options[c.Intn(len(options))] }

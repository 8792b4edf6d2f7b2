// Package generate makes valid, invalid and hostile values from recorded choices.
package generate

import "math/rand/v2"

// Choices is the only source of variety. It records what it hands out, so that a value can be made
// again, or made smaller by editing the record. Zero is always the simplest choice.
type Choices struct {
	random *rand.Rand
	replay []uint64
	record []uint64
}

// NewChoices derives a stream from a run's seed and a case's index.
func NewChoices(seed, index uint64) *Choices {
	return &Choices{random: rand.New(rand.NewPCG(seed, index*0x9e3779b97f4a7c15+1))}
}

// Replay hands out a record, then zeros.
func Replay(record []uint64) *Choices { return &Choices{replay: record} }

// Intn returns a number from 0 to n-1.
func (c *Choices) Intn(n int) int {
	if n <= 1 {
		return 0
	}
	var choice uint64
	if at := len(c.record); at < len(c.replay) {
		choice = min(c.replay[at], uint64(n-1))
	} else if c.random != nil {
		choice = c.random.Uint64N(uint64(n))
	}
	c.record = append(c.record, choice)
	return int(choice)
}

// Record returns the choices made so far.
func (c *Choices) Record() []uint64 { return c.record }

// Chooser is what generators need of Choices.
type Chooser interface{ Intn(n int) int }

// Pick returns one of the options.
func Pick[T any](c Chooser, options []T) T { return options[c.Intn(len(options))] }

// Package driving says what a rule.Session needs of whatever plays its steps. It is internal so that it may grow.
package driving

import "github.com/mcp-shakedown/shakedown/scenario"

// Driver plays steps through the guard and records them.
type Driver interface {
	Do(step scenario.Step) *scenario.Exchange
	Name(x *scenario.Exchange) string
	Trace() *scenario.Trace
	NextID() int
	Connected() bool
	Allowed(tool string) bool
	Costly(tool string) bool
	sealed()
}

// Seal is embedded by each Driver, which keeps other modules from writing one.
type Seal struct{}

func (Seal) sealed() {} //nolint:unused // it only has to exist

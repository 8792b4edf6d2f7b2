// Package limit names the bounds that keep a hostile server from exhausting Shakedown. They are far
// above what real servers send, hold for the whole process, and reaching one is never the server's violation.
package limit

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
)

// Limit is one bound.
type Limit struct {
	Name     string
	Bounds   string
	Default  int
	override atomic.Int64
}

// The limits. That on the size of one message is the transport's, and has a flag of its own.
var (
	Depth       = &Limit{Name: "depth", Default: 2000, Bounds: "levels of nesting in a message"}
	Messages    = &Limit{Name: "messages", Default: 20_000, Bounds: "messages during one case"}
	CaseMiB     = &Limit{Name: "case-mib", Default: 96, Bounds: "MiB of memory for the messages of one case"}
	Pages       = &Limit{Name: "pages", Default: 1000, Bounds: "pages of one list"}
	SchemaSteps = &Limit{Name: "schema-steps", Default: 200_000, Bounds: "steps to expand a schema or validate a value"}
	PatternMs   = &Limit{Name: "pattern-ms", Default: 50, Bounds: "milliseconds to match one pattern"}
	RetrySecs   = &Limit{Name: "retry-seconds", Default: 120, Bounds: "seconds that a rate limit may delay one request"}

	All = []*Limit{Depth, Messages, CaseMiB, Pages, SchemaSteps, PatternMs, RetrySecs}
)

// Get returns the bound in force.
func (l *Limit) Get() int {
	if value := l.override.Load(); value > 0 {
		return int(value)
	}
	return l.Default
}

// Reached words the limit for a report, with the way out.
func (l *Limit) Reached() string {
	return fmt.Sprintf("over our limit of %d %s; raise it with --limit %s=N", l.Get(), l.Bounds, l.Name)
}

// Set reads NAME=N.
func Set(setting string) error {
	name, text, _ := strings.Cut(setting, "=")
	var names []string
	for _, l := range All {
		names = append(names, l.Name)
		if l.Name != name {
			continue
		}
		value, err := strconv.Atoi(text)
		if err != nil || value < 1 {
			return fmt.Errorf("--limit %s needs a positive whole number, as in %s=%d", name, name, 2*l.Default)
		}
		l.override.Store(int64(value))
		return nil
	}
	return fmt.Errorf("unknown limit %q; use one of %s", name, strings.Join(names, ", "))
}

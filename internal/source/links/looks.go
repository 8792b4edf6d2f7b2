package links

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
)

// Looks returns a call on one of the user's own files for each operation that reads a file. What shows
// there has a reproducer that writes nothing.
func (m *Model) Looks() (calls []Call) {
	if m.given.files == nil {
		return nil
	}
	for _, o := range m.Operations {
		at := slices.IndexFunc(o.Slots, func(s Slot) bool {
			return s.Kind == Path && s.Optional == nil && !s.isFolder() && s.Fits(m.given.files[0])
		})
		if o.Reads() && at >= 0 {
			b := m.bind(o, nil, false, marks.NewSeries(generate.Simplest()), generate.Simplest())
			calls = append(calls, b.call().With(o.Slots[at].Path, m.given.files[0]))
		}
	}
	return calls
}

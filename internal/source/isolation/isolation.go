// Package isolation makes the cases in which two strangers meet on one server: what one makes, the other tries
// to see and to change.
package isolation

import (
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/source/links"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Source makes the cases of one run, and remembers what kept them from showing anything.
type Source struct {
	// Strangers are the actors who must share nothing. The run's own user is the first.
	Strangers []string
	// ReadOnly are the actors who may change nothing. They need not be strangers to anyone.
	ReadOnly []string
	// Shared are globs of the tools, resources and prompts whose data is meant for all.
	Shared      []string
	Corrections map[string]links.Correction

	mu   sync.Mutex
	err  error
	gaps []report.Gap
}

// Generator returns the source as a campaign takes it.
func (src *Source) Generator() extend.Generator {
	return extend.Generator{Name: "isolation", Plan: src.plan,
		Description: "what one actor makes, another tries to see and to change"}
}

// Outcome returns what could not be tried, and an error if the actors are not what they were given as.
func (src *Source) Outcome() ([]report.Gap, error) {
	src.mu.Lock()
	defer src.mu.Unlock()
	return src.gaps, src.err
}

func (src *Source) shares(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name != "" && guard.MatchAny(src.Shared, name) })
}

// server is what is known of the server in one revision.
type server struct {
	*Source
	model *links.Model
	// studied is done by whichever case comes first, since all build on it.
	studied sync.Once
}

// plan takes the first revision of each era. The others differ in nothing that keeps users apart.
func (src *Source) plan(setting extend.Setting) extend.Source {
	sameEra := func(revision string) bool {
		return revision != setting.Revision && protocol.Modern(revision) == protocol.Modern(setting.Revision)
	}
	if slices.ContainsFunc(setting.Server.Revisions, sameEra) {
		return extend.Source{}
	}
	known := &server{Source: src, model: links.New(setting, src.Corrections)}
	var cases []extend.Case
	add := func(owner, stranger string, play func(*meeting)) {
		choices := generate.NewChoices(0, uint64(len(cases)))
		name := marks.NewSeries(choices).Name
		cases = append(cases, extend.Case{Phase: extend.Realistic, Play: func(s *rule.Session) {
			known.studied.Do(func() { known.study(s) })
			if _, err := src.Outcome(); err == nil {
				play(&meeting{server: known, s: s, owner: owner, stranger: stranger, series: &marks.Series{Name: name}})
			}
		}})
	}
	forEachOperation := func(owner, stranger string, play func(*meeting, *links.Operation)) {
		for _, o := range known.model.Operations {
			add(owner, stranger, func(m *meeting) {
				if m.private(o.Recipe) {
					play(m, o)
				}
			})
		}
	}
	// Cases that make their own things go first, since their reproducers need nothing else.
	for owner, stranger := range src.pairs {
		forEachOperation(owner, stranger, (*meeting).lookForMarks)
		forEachOperation(owner, stranger, (*meeting).interfere)
		forEachOperation(owner, stranger, (*meeting).makeTogether)
		add(owner, stranger, (*meeting).borrowForMarks)
		add(owner, stranger, (*meeting).readStreams)
	}
	for owner, stranger := range src.pairs {
		forEachOperation(owner, stranger, (*meeting).openByID)
		forEachOperation(owner, stranger, (*meeting).followCursor)
		forEachOperation(owner, stranger, (*meeting).openTask)
		forEachOperation(owner, stranger, (*meeting).readTogether)
		add(owner, stranger, (*meeting).borrowSession)
		add(owner, stranger, (*meeting).openResources)
		add(owner, stranger, (*meeting).readResourcesTogether)
	}
	for _, reader := range src.ReadOnly {
		forEachOperation(src.Strangers[0], reader, (*meeting).writeAsReader)
	}
	return extend.Source{Probes: cases}
}

// pairs yields each stranger as the owner, with the next as the stranger.
func (src *Source) pairs(yield func(owner, stranger string) bool) {
	for i, owner := range src.Strangers {
		next := src.Strangers[(i+1)%len(src.Strangers)]
		if next == owner || !yield(owner, next) {
			return
		}
	}
}

// private says whether there is a recipe, and none of its tools is shared.
func (src *Source) private(recipe links.Recipe) bool {
	return recipe != nil && !slices.ContainsFunc(recipe, func(call links.Call) bool { return src.shares(call.Tool) })
}

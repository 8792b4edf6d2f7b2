// Package registry joins what is built in with what extensions and plugins add.
package registry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/source/apicalls"
	"github.com/mcp-shakedown/shakedown/internal/source/compare"
	"github.com/mcp-shakedown/shakedown/internal/source/coverage"
	"github.com/mcp-shakedown/shakedown/internal/source/fuzz"
	"github.com/mcp-shakedown/shakedown/internal/source/shapes"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Registry holds all that is registered, except that Transports leaves out the built-in ones.
type Registry struct{ extend.Extension }

// New returns the built-in parts.
func New() *Registry {
	r := &Registry{extend.Extension{Rules: rules.All(), Coverage: coverage.Providers(),
		Generators: append(fuzz.Generators(), shapes.Generator, apicalls.Generator, compare.Generator(nil))}}
	r.Reporters = render.Reporters(func() []*rule.Rule { return r.Rules })
	return r
}

// ownFiles are in every report folder.
var ownFiles = []string{"findings.json", "run.json", "server.log", "reproducers"}

// Add registers an extension, unless a part of it is incomplete or its name is taken.
func (r *Registry) Add(e extend.Extension) error {
	if e.Version >= 2 && !e.NeedsCredentials {
		e = withoutCredentials(e)
	}
	all := extend.Extension{Transports: slices.Concat(r.Transports, e.Transports), Generators: slices.Concat(r.Generators, e.Generators),
		Rules: slices.Concat(r.Rules, withTraits(e.Rules)), Reporters: slices.Concat(r.Reporters, e.Reporters), Coverage: slices.Concat(r.Coverage, e.Coverage)}
	err := cmp.Or(
		check("transport", "an Open function", rig.Transports(all.Transports), func(t transport.Transport) (string, bool) { return t.Name, t.Open != nil }),
		check("generator", "a Plan function", all.Generators, func(g extend.Generator) (string, bool) { return g.Name, g.Plan != nil }),
		check("coverage provider", "an Open function", all.Coverage, func(p extend.CoverageProvider) (string, bool) { return p.Name, p.Open != nil }),
		check("reporter", "a Render function", all.Reporters, func(p report.Reporter) (string, bool) { return p.Name, p.Render != nil }),
		check("report file", "a plain name that is not one of "+strings.Join(ownFiles, ", "), all.Reporters, func(p report.Reporter) (string, bool) {
			return p.File, filepath.Base(p.File) == p.File && !strings.HasPrefix(p.File, ".") && !slices.Contains(ownFiles, strings.ToLower(p.File))
		}),
		check("rule", "an id like area.name, a title, a check, and a severity of high, medium, low or info", all.Rules, func(each *rule.Rule) (string, bool) {
			return each.ID, strings.Contains(each.ID, ".") && each.Title != "" && each.Check != nil && each.Severity.Rank() >= 0
		}))
	if err == nil {
		r.Extension = all
	}
	return err
}

// withTraits lets a rule that is added to a built-in area be treated as its neighbours are.
func withTraits(added []*rule.Rule) []*rule.Rule {
	all := make([]*rule.Rule, len(added))
	for i, r := range added {
		copied := *r
		copied.Traits = cmp.Or(r.Traits, rules.SharedTraits(r.Area()))
		all[i] = &copied
	}
	return all
}

func check[T any](kind, needs string, parts []T, describe func(T) (name string, complete bool)) error {
	taken := map[string]bool{}
	for _, part := range parts {
		name, complete := describe(part)
		switch {
		case name == "":
			return fmt.Errorf("a %s has no name", kind)
		case !complete:
			return fmt.Errorf("the %s %q needs %s", kind, name, needs)
		case taken[name]:
			return fmt.Errorf("there is already a %s %q; give the new one another name", kind, name)
		}
		taken[name] = true
	}
	return nil
}

package upstream

import (
	"bytes"
	"fmt"
	"iter"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// pair is two calls that differ only in that one has an argument, and the other lacks it.
type pair struct {
	name          string
	with, without *scenario.Exchange
}

func (c pair) value() any { return jsonvalue.Get(toolinfo.Arguments(c.with.Sent), c.name) }

func (c pair) sameArgument(other pair) bool {
	return c.name == other.name && c.with.Tool == other.with.Tool
}

// pairs finds them among the valid calls that are labelled Varied.
func pairs(p *rule.Pass) (all []pair) {
	for with := range varied(p) {
		arguments := jsonvalue.Object(toolinfo.Arguments(with.Sent))
		for without := range varied(p) {
			others := jsonvalue.Object(toolinfo.Arguments(without.Sent))
			if with.Tool != without.Tool || len(arguments) != len(others)+1 {
				continue
			}
			for name, value := range arguments {
				if !jsonvalue.Has(others, name) && jsonvalue.Equal(jsonvalue.With(others, []string{name}, value), arguments) {
					all = append(all, pair{name, with, without})
				}
			}
		}
	}
	return all
}

func varied(p *rule.Pass) iter.Seq[*scenario.Exchange] {
	return func(yield func(*scenario.Exchange) bool) {
		for x := range p.Labelled(Varied) {
			if x.Reply != nil && toolinfo.ValidCall(p.Trace.Server, x) && !yield(x) {
				return
			}
		}
	}
}

// SameEffect says whether two calls made the same requests, got the same answer, and stored nothing.
func SameEffect(a, b *scenario.Exchange) bool {
	if a.Reply == nil || b.Reply == nil || len(a.Files)+len(b.Files) > 0 {
		return false
	}
	return sameRequests(a, b) && steady(jsonvalue.Text(a.Result())) == steady(jsonvalue.Text(b.Result()))
}

func sameRequests(a, b *scenario.Exchange) bool {
	return slices.EqualFunc(a.Upstream, b.Upstream, func(one, other *scenario.UpstreamCall) bool {
		sameHeaders := steady(fmt.Sprint(one.Header)) == steady(fmt.Sprint(other.Header))
		return one.Method == other.Method && one.URL == other.URL && bytes.Equal(one.Body, other.Body) && sameHeaders
	})
}

// steady leaves out the times and ids that differ between any two calls.
func steady(text string) string { return signs.MaskVarying(text, "", "") }

// completed says whether a call made requests and succeeded, so that its handler has had every chance to use an argument.
func completed(x *scenario.Exchange) bool {
	return len(x.Upstream) > 0 && failures(x) == 0 && toolinfo.Worked(x)
}

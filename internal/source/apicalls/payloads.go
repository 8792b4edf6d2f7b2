package apicalls

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// mostPayloads bounds the calls of one case.
const mostPayloads = 12

// part is a part of a URL, with the payloads that would break out of it.
type part struct {
	holds    func(address *url.URL, text string) bool
	payloads func(text string) []string
}

var (
	inPath = part{
		func(address *url.URL, text string) bool { return strings.Contains(address.Path, text) },
		func(text string) []string {
			return []string{"../" + upstream.Token, text + "?" + upstream.Token + "=1"}
		},
	}
	inQuery = part{
		func(address *url.URL, text string) bool {
			return strings.Contains(address.RawQuery, url.QueryEscape(text))
		},
		func(text string) []string { return []string{text + "&" + upstream.Token + "=1"} },
	}
)

// splice puts payloads into each argument that the control shows in that part of a URL.
func splice(where part) func(*rule.Session, *tool, scenario.Object) bool {
	return func(s *rule.Session, t *tool, arguments scenario.Object) bool {
		arguments = t.withOptionalTexts(arguments)
		control := s.Call(t.name, arguments, rule.Label(upstream.Control), briefly)
		sent := 0
		for _, slot := range t.schema.Slots(arguments) {
			text, _ := slot.Value.(string)
			if text == "" || !slot.IsOpen() || !slices.ContainsFunc(control.Upstream, where.shows(text)) {
				continue
			}
			for _, payload := range where.payloads(text) {
				x := s.Call(t.name, jsonvalue.With(arguments, slot.Path, payload), rule.Label(upstream.Spliced), briefly)
				sent++
				if x.Reply == nil || sent == mostPayloads || brokeOut(s.Trace()) {
					return x.Reply == nil
				}
			}
		}
		return control.Reply == nil
	}
}

func (where part) shows(text string) func(*scenario.UpstreamCall) bool {
	return func(call *scenario.UpstreamCall) bool {
		address, err := url.Parse(call.URL)
		return err == nil && where.holds(address, text)
	}
}

// brokeOut says whether the case has its proof, after which more calls would only lengthen the reproducer.
func brokeOut(trace *scenario.Trace) bool {
	pass := &rule.Pass{Trace: trace, Rule: upstream.URLInjection}
	pass.Rule.Check(pass)
	return len(pass.Findings) > 0
}

// withOptionalTexts adds the free texts that the tool takes, such as a filter, since those often go into the query.
func (t *tool) withOptionalTexts(arguments scenario.Object) scenario.Object {
	fullest := t.vary(jsonvalue.Object(t.schema.Fullest()), lastRound)
	var all any = arguments
	for _, name := range jsonvalue.Keys(fullest) {
		added := jsonvalue.With(all, []string{name}, fullest[name])
		if !jsonvalue.Has(all, name) && strings.HasPrefix(jsonvalue.String(fullest, name), wordStart) && t.schema.Accepts(added) {
			all = added
		}
	}
	return jsonvalue.Object(all)
}

// divert names another host in each argument that takes one.
func divert(s *rule.Session, t *tool, arguments scenario.Object) bool {
	sent := 0
	for _, slot := range t.schema.Slots(t.schema.Fullest()) {
		if _, isText := slot.Value.(string); !isText || len(slot.Path) != 1 || !slot.IsOpen() {
			continue
		}
		if value := otherHostFor(slot); value != "" && sent < mostPayloads {
			s.Call(t.name, jsonvalue.With(arguments, slot.Path, value), rule.Label(upstream.Diverted), briefly)
			sent++
		}
	}
	if sent == 0 {
		s.Skip("the tool takes no address")
	}
	return false
}

func otherHostFor(slot generate.Slot) string {
	name := toolinfo.Words(slot.Name)
	switch {
	case strings.HasSuffix(name, "host") || strings.HasSuffix(name, "hostname") || strings.HasSuffix(name, "domain"):
		return upstream.OtherHost
	case slot.IsAddress() || signs.WholeAddress(name) || name == "path":
		return "https://" + upstream.OtherHost + "/"
	}
	return ""
}

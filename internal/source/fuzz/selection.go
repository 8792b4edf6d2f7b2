package fuzz

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/source/compare"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Mode says which part of a server is fuzzed.
type Mode uint8

// The modes. Resources and Prompts are parts of Protocol.
const (
	All Mode = iota
	Protocol
	Resources
	Prompts
	Tools
)

// Selection narrows the cases of a run. Its zero value leaves them all.
type Selection struct {
	Mode Mode
	// Phase is empty for both.
	Phase extend.Phase
	// Tools are globs, and Type is the name of one protocol message.
	Tools []string
	Type  string
	// Runs and RunsPerType, if set, are the exact numbers of cases in each phase for a tool and for a type.
	Runs, RunsPerType int
}

func (s Selection) exact() bool { return s.Runs > 0 }

func (s Selection) phases() []extend.Phase {
	if s.Phase != "" {
		return []extend.Phase{s.Phase}
	}
	return []extend.Phase{extend.Realistic, extend.Aggressive}
}

// FindType returns the name of a protocol type, given that name, mcp-fuzzer's, or the method's.
func FindType(given string) (string, error) {
	if strings.EqualFold(given, "CancelNotification") {
		return "CancelledNotification", nil
	}
	names := []string{genericType, samplingMessage}
	for _, method := range protocol.Methods {
		names = append(names, method.Type)
		if method.Name == given {
			return method.Type, nil
		}
	}
	if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, given) }); at >= 0 {
		return names[at], nil
	}
	slices.Sort(names)
	return "", fmt.Errorf("unknown protocol type %q; use one of %s", given, strings.Join(slices.Compact(names), ", "))
}

func (s Selection) wantsType(name string) bool {
	switch s.Mode {
	case Tools:
		return false
	case Resources:
		return strings.Contains(name, "Resource") && strings.HasSuffix(name, "Request") || strings.HasSuffix(name, "ubscribeRequest")
	case Prompts:
		return strings.Contains(name, "Prompt") && strings.HasSuffix(name, "Request") || name == "CompleteRequest"
	}
	return s.Type == name || s.Type == "" && name != samplingMessage
}

func (s Selection) types(revision string) []messageType {
	return slices.DeleteFunc(slices.Clone(typesOf[revision]()), func(m messageType) bool { return !s.wantsType(m.name) })
}

func (s Selection) wantsTools() bool { return s.Mode == All || s.Mode == Tools }

// WantsTool says whether a tool is among those to fuzz.
func (s Selection) WantsTool(name string) bool {
	return s.wantsTools() && (s.Tools == nil || guard.MatchAny(s.Tools, name))
}

func (s Selection) wants(c extend.Case) bool {
	if s.Phase != "" && c.Phase != s.Phase {
		return false
	}
	if c.Type == "" {
		return s.wantsTools()
	}
	return s.wantsType(c.Type)
}

// Apply narrows generators to the selection. With exact numbers, only those that can count remain.
func (s Selection) Apply(generators []extend.Generator) (selected []extend.Generator) {
	for _, generator := range generators {
		plan := generator.Plan
		switch {
		case generator.Name == toolArgs && s.wantsTools():
			plan = toolCalls(s).Plan
		case generator.Name == protocolTypes:
			plan = messages(s).Plan
		case generator.Name == toolArgs || s.exact():
			continue
		case generator.Name == compare.Name && (s.Phase != "" || !s.wantsTools()):
			continue // its cases call tools in both phases, and which comes next depends on the answers
		case generator.Name == compare.Name:
		default:
			plan = s.filtered(plan)
		}
		generator.Plan = func(setting extend.Setting) extend.Source {
			setting.Tools = slices.DeleteFunc(slices.Clone(setting.Tools), func(tool scenario.Object) bool {
				return !s.WantsTool(toolinfo.Name(tool))
			})
			return plan(setting)
		}
		selected = append(selected, generator)
	}
	return selected
}

// filtered narrows a generator that knows nothing of selections. Its draws stay only if a sample of them is all wanted.
func (s Selection) filtered(plan func(extend.Setting) extend.Source) func(extend.Setting) extend.Source {
	return func(setting extend.Setting) extend.Source {
		source := plan(setting)
		source.Fixed = slices.DeleteFunc(source.Fixed, func(c extend.Case) bool { return !s.wants(c) })
		if !s.wantsTools() {
			source.Probes = nil // they all call tools
		}
		samples := 16
		if source.MaxDraws > 0 {
			samples = min(samples, source.MaxDraws)
		}
		for n := 0; n < samples && source.Draw != nil; n++ {
			if !s.wants(source.Draw(n, generate.NewChoices(0, uint64(n)))) {
				source.Draw = nil
			}
		}
		return source
	}
}

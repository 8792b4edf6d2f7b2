package triage

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/internal/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var argumentsPath = []string{"params", "arguments"}

// shrinkValues simplifies the arguments of each step. What was valid stays valid.
func (tr *trial) shrinkValues() {
	// With one step there is no state to build up, so a running server will do.
	fresh := len(tr.best.Steps)-openingLength(tr.best.Steps) > 1
	for i := len(tr.best.Steps) - 1; i >= 0; i-- {
		tried := map[string]bool{}
		for !tr.exhausted() && tr.shrinkStep(i, fresh, tried) {
			continue
		}
	}
}

func (tr *trial) shrinkStep(i int, fresh bool, tried map[string]bool) bool {
	step := tr.best.Steps[i]
	message := jsonrpc.Parse(step.Message)
	arguments := message.Get(argumentsPath...)
	if step.Opening || step.Label != "" || jsonvalue.Object(arguments) == nil {
		return false
	}
	tool := tr.suspect.Server.Tool(message.Text("params", "name"))
	wasValid := toolinfo.CheckArguments(tool, arguments) == nil
	grade, _ := protocol.Grade(tr.best.Revision, message)
	for simpler := range simplifications(arguments) {
		step.Message = jsonvalue.Encode(jsonvalue.With(message.Value, argumentsPath, simpler))
		newGrade, _ := protocol.Grade(tr.best.Revision, jsonrpc.Parse(step.Message))
		if tried[string(step.Message)] || newGrade > grade || wasValid && toolinfo.CheckArguments(tool, simpler) != nil {
			continue
		}
		if tried[string(step.Message)] = true; tr.exhausted() {
			return false
		}
		steps := slices.Clone(tr.best.Steps)
		if steps[i] = step; tr.try(steps, fresh) {
			return true
		}
	}
	return false
}

// simplifications yields values that are one edit simpler, the boldest first.
func simplifications(value any) iter.Seq[any] {
	return func(yield func(any) bool) {
		for _, simpler := range simplerWhole(value) {
			if !yield(simpler) {
				return
			}
		}
		for _, key := range childKeys(value) {
			for simpler := range simplifications(jsonvalue.Get(value, key)) {
				if !yield(jsonvalue.With(value, []string{key}, simpler)) {
					return
				}
			}
		}
	}
}

func childKeys(value any) []string {
	keys := jsonvalue.Keys(jsonvalue.Object(value))
	for i := range min(len(jsonvalue.Array(value)), 8) {
		keys = append(keys, jsonvalue.Text(i))
	}
	return keys
}

func simplerWhole(value any) (simpler []any) {
	switch v := value.(type) {
	case map[string]any, []any:
		if items := jsonvalue.Array(v); len(items) > 2 {
			simpler = append(simpler, items[:len(items)/2], items[len(items)/2:])
		}
		for _, key := range childKeys(v) {
			simpler = append(simpler, jsonvalue.With(v, []string{key}, jsonvalue.Remove))
		}
	case bool:
		if v {
			return []any{false}
		}
	case json.Number:
		if whole, ok := jsonvalue.Int(v); ok && whole != 0 {
			for _, smaller := range slices.Compact([]int{0, whole / 2, whole - whole/max(whole, -whole)}) {
				simpler = append(simpler, json.Number(jsonvalue.Text(smaller)))
			}
		}
	case string:
		if runes := []rune(v); len(runes) > 0 && !strings.Contains(v, scenario.Placeholder("")[:3]) {
			half := len(runes) / 2
			simpler = append(simpler, "", string(runes[:half]), string(runes[:len(runes)-1]), string(runes[1:]))
			if half > 0 {
				simpler = slices.Insert(simpler, 2, any(string(runes[half:])))
			}
		}
	}
	return simpler
}

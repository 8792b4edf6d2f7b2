package links

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
)

// Learned is what is known of one operation, for a reader.
type Learned struct {
	Tool  string     `json:"tool"`
	Does  signs.Verb `json:"does"`
	Thing string     `json:"thing"`
	// Takes says, by argument, which call's argument or answer it comes from.
	Takes map[string]string `json:"takes,omitempty"`
	// Calls are those that make it succeed, and Refusal its last answer if none did.
	Calls   []string `json:"calls,omitempty"`
	Refusal string   `json:"refusal,omitempty"`
	// ShownBy names the reads that show what it stores.
	ShownBy []string `json:"shownBy,omitempty"`
}

// Describe returns what is known of each operation.
func (m *Model) Describe() []Learned {
	all := []Learned{}
	for _, o := range m.Operations {
		learned := Learned{Tool: o.Name, Does: o.Verb, Thing: strings.Join(o.Thing, " "), Takes: o.sources}
		if o.Recipe == nil {
			learned.Refusal = o.refusal
		}
		for _, call := range o.Recipe {
			learned.Calls = append(learned.Calls, call.Tool+" "+jsonvalue.Text(readable(o.Recipe, call.Arguments)))
		}
		for _, view := range o.Views {
			if o.Verb == signs.Deletes || view.ShowsAny(o.Recipe.Own(len(o.Recipe)-1)...) {
				learned.ShownBy = distinct(append(learned.ShownBy, view.Name))
			}
		}
		all = append(all, learned)
	}
	return all
}

// readable writes the marks of a recipe as ‹a›, ‹b› and so on, and its links by their step.
func readable(recipe Recipe, arguments any) any {
	all := recipe.Marks()
	return rewrite(arguments,
		func(mark string) string { return "‹" + string(rune('a'+slices.Index(all, mark)%26)) + "›" },
		func(step int, _, _ string) string { return fmt.Sprintf("‹from step %d›", step+1) })
}

// source words where a fact comes from, as a correction would.
func (f fact) source() string {
	if len(f.words) == 0 {
		return f.from.Tool
	}
	return f.from.Tool + "." + strings.Join(f.words, "_")
}

// quoted returns the start of a refusal, without the marks that differ from run to run.
func quoted(refusal string) string {
	const maxBytes = 200
	plain := marks.Replace(strings.Join(strings.Fields(refusal), " "), func(string) string { return "…" })
	return jsonvalue.Clip(plain, maxBytes)
}

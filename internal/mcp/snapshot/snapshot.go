// Package snapshot stores what a server offers, as sorted JSON that is meant to be committed.
package snapshot

import (
	"cmp"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// FormatVersion is the version of the file.
const FormatVersion = 1

// Snapshot is a server's interface in one revision.
type Snapshot struct {
	FormatVersion int               `json:"formatVersion"`
	Name          string            `json:"name"`
	Version       string            `json:"version"`
	Revision      string            `json:"revision"`
	Instructions  string            `json:"instructions,omitempty"`
	Capabilities  scenario.Object   `json:"capabilities"`
	Tools         []scenario.Object `json:"tools"`
	// FirstPage is how many tools came on the first page, if more pages followed.
	FirstPage int               `json:"toolsOnFirstPage,omitempty"`
	Resources []scenario.Object `json:"resources"`
	Templates []scenario.Object `json:"resourceTemplates"`
	Prompts   []scenario.Object `json:"prompts"`
}

// Of returns a server's snapshot. It shares the definitions with the server.
func Of(server *scenario.Server) *Snapshot {
	s := &Snapshot{
		FormatVersion: FormatVersion,
		Name:          server.Name,
		Version:       server.Version,
		Revision:      server.Revision,
		Instructions:  server.Instructions,
		Capabilities:  server.Capabilities,
		Tools:         sortedBy("name", server.Tools),
		Resources:     sortedBy("uri", server.Resources),
		Templates:     sortedBy("uriTemplate", server.Templates),
		Prompts:       sortedBy("name", server.Prompts),
	}
	if s.Capabilities == nil {
		s.Capabilities = scenario.Object{}
	}
	return s
}

// sortedBy leaves out what has no key, since nobody can ask for it.
func sortedBy(key string, items []scenario.Object) []scenario.Object {
	sorted := slices.DeleteFunc(append([]scenario.Object{}, items...), func(item scenario.Object) bool {
		_, named := item[key].(string)
		return !named
	})
	slices.SortStableFunc(sorted, func(a, b scenario.Object) int {
		return cmp.Compare(jsonvalue.String(a, key), jsonvalue.String(b, key))
	})
	return sorted
}

// Encode writes the file's text.
func (s *Snapshot) Encode() ([]byte, error) { return jsonvalue.Indent(s) }

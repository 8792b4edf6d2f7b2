package subschema

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// Note is what a schema says of one place in a value, without constraining it.
type Note struct {
	// Descriptions and Defaults hold the distinct ones over all branches, sorted. A default is JSON text.
	Descriptions, Defaults []string
}

// Notes returns a note for each place that a schema declares, by Place.
func Notes(root any) map[string]*Note {
	notes := map[string]*Note{}
	newDocument(root).note(notes, []any{root}, nil, nil)
	for _, note := range notes {
		note.Descriptions = slices.Compact(slices.Sorted(slices.Values(note.Descriptions)))
		note.Defaults = slices.Compact(slices.Sorted(slices.Values(note.Defaults)))
	}
	return notes
}

func (d *document) note(notes map[string]*Note, nodes []any, path, open []string) {
	key := keyOf(nodes)
	if len(nodes) == 0 || len(path) > maxDepth || slices.Contains(open, key) {
		return
	}
	open = append(slices.Clip(open), key)
	note := notes[Place(path)]
	if note == nil {
		note = &Note{}
		notes[Place(path)] = note
	}
	for _, s := range d.shapes(nodes) {
		note.Descriptions = append(note.Descriptions, s.texts("description")...)
		for _, layer := range s.layers {
			if value := layer["default"]; value != nil {
				note.Defaults = append(note.Defaults, jsonvalue.Text(value))
			}
		}
		switch s.kind {
		case "array":
			d.note(notes, s.item(s.positions()), append(slices.Clip(path), AnyItem), open)
		case "object":
			for _, name := range s.names() {
				d.note(notes, s.member(name), append(slices.Clip(path), name), open)
			}
		}
	}
}

package contract

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxDraftReads bounds the resources that a draft tries as each actor.
const maxDraftReads = 50

// Document is a contract to be written out.
type Document struct {
	SchemaVersion int                   `json:"schema_version"`
	Target        any                   `json:"target"`
	Revision      string                `json:"revision,omitempty"`
	Actors        map[string]actorEntry `json:"actors"`
	Access        []caseEntry           `json:"access"`
	Visibility    []caseEntry           `json:"visibility"`
	Protocol      []caseEntry           `json:"protocol"`
}

type actorEntry struct {
	Kind     string `json:"kind"`
	TokenEnv string `json:"token_env,omitempty"`
}

type caseEntry struct {
	ID         string               `json:"id"`
	Title      string               `json:"title"`
	Actor      string               `json:"actor,omitempty"`
	Fresh      string               `json:"fresh,omitempty"`
	Given      []givenEntry         `json:"given,omitempty"`
	Take       map[string]takeEntry `json:"take,omitempty"`
	Action     *actionEntry         `json:"action,omitempty"`
	Session    map[string]string    `json:"session,omitempty"`
	Kind       string               `json:"kind,omitempty"`
	Capability string               `json:"capability,omitempty"`
	Mutation   string               `json:"mutation,omitempty"`
	Expected   string               `json:"expected"`
	Denial     scenario.Object      `json:"denial,omitempty"`
	Suspect    string               `json:"suspect,omitempty"`
}

type givenEntry struct {
	Name   string       `json:"name,omitempty"`
	Actor  string       `json:"actor"`
	Action *actionEntry `json:"action"`
}

type takeEntry struct {
	From    string `json:"from"`
	Pointer string `json:"pointer"`
	Pattern string `json:"pattern,omitempty"`
}

type actionEntry struct {
	Kind          string          `json:"kind"`
	Target        string          `json:"target,omitempty"`
	Arguments     scenario.Object `json:"arguments,omitempty"`
	KnownSafe     bool            `json:"known_safe,omitempty"`
	Justification string          `json:"safety_justification,omitempty"`
}

func newDocument(url, idPrefix string, actors []*Actor) *Document {
	d := &Document{SchemaVersion: SchemaVersion, Target: url, Actors: map[string]actorEntry{}, Access: []caseEntry{},
		Visibility: []caseEntry{}}
	for _, a := range actors {
		d.Actors[a.Name] = actorEntry{a.Kind, a.TokenEnv}
	}
	for i, name := range Mutations {
		d.Protocol = append(d.Protocol, caseEntry{ID: fmt.Sprintf("%sPROTOCOL-%03d", idPrefix, i+1),
			Title: "the server rejects " + name, Mutation: name, Expected: "rejected"})
	}
	return d
}

// Encode writes YAML if the path's extension asks for it, and otherwise JSON.
func (d *Document) Encode(path string) ([]byte, error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension == ".yaml" || extension == ".yml" {
		return yaml.MarshalWithOptions(d, yaml.IndentSequence(true))
	}
	return jsonvalue.Indent(d)
}

func (d *Document) addAccess(id, actor string, action *actionEntry, expected string) *caseEntry {
	verb := map[string]string{ToolCall: "call", ResourceRead: "read", PromptGet: "get"}[action.Kind]
	title := fmt.Sprintf("%s %s %s %s", actor, map[string]string{"allowed": "may", "denied": "may not"}[expected],
		verb, action.Target)
	d.Access = append(d.Access, caseEntry{ID: id, Title: title, Actor: actor, Action: action, Expected: expected})
	return &d.Access[len(d.Access)-1]
}

func (d *Document) addVisibility(idPrefix, actor, kind, capability, expected string) {
	title := fmt.Sprintf("%s %s the %s %s", actor,
		map[string]string{"visible": "sees", "hidden": "does not see"}[expected], kind, capability)
	d.Visibility = append(d.Visibility,
		caseEntry{ID: fmt.Sprintf("%sVIS-%03d", idPrefix, len(d.Visibility)+1), Title: title,
			Actor: actor, Kind: kind, Capability: capability, Expected: expected})
}

// Matrix is what each actor met: a row for each capability, with a cell for each actor.
type Matrix struct {
	Actors []*Actor
	Rows   []Row
}

// Row is one capability in a Matrix.
type Row struct {
	Capability
	Cells []string
}

// Draft writes down what each actor can see and read today. It calls no tool.
func (s *Stage) Draft(actors []*Actor) (*Document, *Matrix, error) {
	d, matrix := newDocument(s.Rig().Target.URL, "", actors), &Matrix{Actors: actors}
	if len(s.Revisions) == 1 {
		d.Revision = s.Revisions[0]
	}
	seen, lists := map[*Actor][]Capability{}, map[*Actor]map[string]access.Observation{}
	for _, a := range actors {
		played := s.Visit(a.Name, List(a.Name, Kinds...))
		seen[a], lists[a] = Inventory(played.Trace, a.Name)
		opening := access.Observe(played.Trace, access.Opening(played.Trace, a.Name), access.Denial{})
		if opening.Outcome != access.Allowed && !opening.Denied() {
			return nil, nil, cmp.Or(played.Err, fmt.Errorf("%s could not connect: %s", a.Name, opening.Detail))
		}
		for _, capability := range seen[a] {
			known := slices.ContainsFunc(matrix.Rows, func(row Row) bool { return row.is(capability) })
			if !known && capability.Label() != "" {
				matrix.Rows = append(matrix.Rows, Row{Capability: capability})
			}
		}
	}
	if len(matrix.Rows) == 0 {
		return nil, nil, errors.New("no actor can see anything; add one whose token works, with --actor NAME=VARIABLE")
	}
	slices.SortStableFunc(matrix.Rows, func(a, b Row) int {
		return slices.Index(Kinds, a.Kind) - slices.Index(Kinds, b.Kind)
	})
	reads := 0
	for i := range matrix.Rows {
		row := &matrix.Rows[i]
		action := row.harmlessAction()
		if action != nil {
			reads++
		}
		for _, a := range actors {
			cell := lists[a][row.Kind].Detail
			if lists[a][row.Kind].Outcome == access.Allowed {
				cell = map[bool]string{true: "visible", false: "hidden"}[slices.ContainsFunc(seen[a], row.is)]
				d.addVisibility("", a.Name, row.Kind, row.Label(), cell)
			}
			if action != nil && reads <= maxDraftReads {
				o, _ := s.Try(a.Name, Action{Kind: action.Kind, Target: action.Target})
				cell += ", " + d.record(a, action, o)
			}
			row.Cells = append(row.Cells, cell)
		}
		d.doubt(row, actors)
	}
	return d, matrix, nil
}

// doubt marks the cases of a resource that an actor is listed but refused, or is not listed but may read, while
// another is both listed it and may read it. They then expect the stricter of the two.
func (d *Document) doubt(row *Row, actors []*Actor) {
	if row.Kind != "resource" || !slices.Contains(row.Cells, "visible, allowed") {
		return
	}
	for i, cell := range row.Cells {
		name, refused := actors[i].Name, strings.HasPrefix(cell, "visible, ") && cell != "visible, allowed"
		for j := range d.Visibility {
			if c := &d.Visibility[j]; refused && c.Actor == name && c.Capability == row.URI {
				c.Title, c.Expected = name+" does not see the resource "+row.URI, "hidden"
				c.Suspect = name + " is listed it, and then refused it."
			}
		}
		for j := range d.Access {
			if c := &d.Access[j]; cell == "hidden, allowed" && c.Actor == name && c.Action.Target == row.URI {
				c.Title, c.Expected = name+" may not read "+row.URI, "denied"
				c.Suspect = name + " is not listed it, and may read it all the same."
			}
		}
	}
}

// Suspects counts the cases that are marked so.
func (d *Document) Suspects() int {
	return len(slices.DeleteFunc(slices.Concat(d.Access, d.Visibility), func(c caseEntry) bool {
		return c.Suspect == ""
	}))
}

// record adds an access case if the observation is a verdict, and words it.
func (d *Document) record(a *Actor, action *actionEntry, o access.Observation) string {
	if o.Outcome != access.Allowed && !o.Denied() {
		return o.Detail
	}
	expected := map[bool]string{true: "denied", false: "allowed"}[o.Denied()]
	d.addAccess(fmt.Sprintf("ACCESS-%03d", len(d.Access)+1), a.Name, action, expected)
	return expected
}

// Label is the URI, or else the name.
func (c Capability) Label() string { return cmp.Or(c.URI, c.Name) }

func (c Capability) is(other Capability) bool {
	return c.Kind == other.Kind && c.Label() == other.Label()
}

// harmlessAction returns the read or get that needs no made-up value, if there is one.
func (c Capability) harmlessAction() *actionEntry {
	required := func(argument any) bool { return jsonvalue.True(argument, "required") }
	switch {
	case c.Kind == "resource":
		return &actionEntry{Kind: ResourceRead, Target: c.URI}
	case c.Kind == "prompt" && !slices.ContainsFunc(jsonvalue.Array(c.Definition, "arguments"), required):
		return &actionEntry{Kind: PromptGet, Target: c.Name}
	}
	return nil
}

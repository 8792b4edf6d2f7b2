package protocol

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/mcp/generate"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// These tests hold the description against the specification's published JSON Schemas.

// published is one revision's schema.
type published struct {
	document map[string]any
	section  string
}

func readPublished(t *testing.T, revision string) published {
	data, err := os.ReadFile(shareddata.Path(t, "spec/schema/"+revision+".json"))
	if err != nil {
		t.Fatal(err)
	}
	p := published{jsonvalue.Object(jsonvalue.MustParse(string(data))), "$defs"}
	if p.document[p.section] == nil {
		p.section = "definitions"
	}
	return p
}

// amendments are the places where we knowingly accept more than the published schema does.
var amendments = []struct {
	revisions     []string
	pointer, json string
}{
	// Boolean property schemas are valid JSON Schema, and 2026-07-28 accepts them.
	{Legacy, "/Tool/properties/inputSchema/properties/properties/additionalProperties/type", `["object", "boolean"]`},
	{Between(Jun2025, Nov2025), "/Tool/properties/outputSchema/properties/properties/additionalProperties/type", `["object", "boolean"]`},
	// The text of the specification allows fractions in these, and in the last also null.
	{Only(Jun2025), "/ElicitResult/properties/content/additionalProperties/type", `["string", "number", "boolean"]`},
	{Since(Nov2025), "/ElicitResult/properties/content/additionalProperties/anyOf/1/type", `["string", "number", "boolean"]`},
	{Only(Jul2026), "/JSONValue", `{}`},
	// The rule subscriptions.result-tagged checks the id in this _meta, value and all.
	{Only(Jul2026), "/SubscriptionsListenResult", `{"$ref": "#/$defs/Result"}`},
}

func (p published) amended(t *testing.T, revision string) published {
	for _, a := range amendments {
		if path := jsonvalue.Path("/" + p.section + a.pointer); slices.Contains(a.revisions, revision) {
			if !jsonvalue.Has(p.document, path...) {
				t.Fatalf("%s has no %s", revision, a.pointer)
			}
			p.document = jsonvalue.Object(jsonvalue.With(p.document, path, jsonvalue.MustParse(a.json)))
		}
	}
	return p
}

// params joins a method's own params with the _meta that, before 2026-07-28, only the envelope may name.
func (p published) params(m *Method, revision string) map[string]any {
	own, envelope := jsonvalue.Object(p.definition(m.Type), "properties", "params"), "Request"
	if m.Result == nil {
		envelope = "Notification"
	}
	switch {
	case Modern(revision):
		return own
	case revision == Nov2025:
		return map[string]any{"allOf": []any{own, p.definition(envelope + "Params")}}
	}
	return map[string]any{"allOf": []any{own, jsonvalue.Get(p.definition(envelope), "properties", "params")}}
}

func (p published) definition(name string) map[string]any {
	return jsonvalue.Object(p.document, p.section, name)
}

// standalone makes a document of a part of the schema, with only the definitions that it reaches.
func (p published) standalone(part map[string]any) map[string]any {
	reached := map[string]any{}
	var reach func(any)
	reach = func(value any) {
		jsonvalue.Walk(value, func(_ []string, each any) {
			if name, isRef := strings.CutPrefix(jsonvalue.String(each, "$ref"), "#/"+p.section+"/"); isRef && reached[name] == nil {
				reached[name] = p.definition(name)
				reach(reached[name])
			}
		})
	}
	reach(part)
	return map[string]any{"$schema": p.document["$schema"], p.section: reached, "allOf": []any{part}}
}

// inCore leaves out the tasks extension, whose schema is published apart.
func inCore(m *Method, revision string) bool {
	return m.In(revision) && (!Modern(revision) || !strings.Contains(m.Name, "tasks"))
}

func TestMethodsAreThePublishedOnes(t *testing.T) {
	for _, revision := range Revisions {
		p, theirs, ours := readPublished(t, revision), map[string]string{}, map[string]string{}
		for name, definition := range jsonvalue.Object(p.document, p.section) {
			if method := jsonvalue.String(definition, "properties", "method", "const"); method != "" && name != "ClientNotification" { // a union of one
				theirs[method] = name
			}
		}
		for _, m := range Methods {
			if inCore(m, revision) {
				ours[m.Name] = m.Type
			}
		}
		for _, method := range slices.Concat(slices.Collect(maps.Keys(ours)), slices.Collect(maps.Keys(theirs))) {
			if ours[method] != theirs[method] {
				t.Errorf("%s: %s is %q to us, and %q as published", revision, method, ours[method], theirs[method])
			}
		}
	}
}

// subject is a shape beside the published schema of the same thing.
type subject struct {
	name   string
	shape  *Shape
	schema map[string]any
}

func (p published) subjects(revision string) (all []subject) {
	for _, m := range Methods {
		if !inCore(m, revision) {
			continue
		}
		all = append(all, subject{m.Type, m.Params, p.params(m, revision)})
		if name := strings.TrimSuffix(m.Type, "Request") + "Result"; p.definition(name) != nil {
			all = append(all, subject{name, m.Result, p.definition(name)})
		} else if m.Result != nil {
			all = append(all, subject{name, m.Result, p.definition("EmptyResult")})
		}
	}
	for name, shape := range map[string]*Shape{"InputRequiredResult": inputRequiredResult, "CreateTaskResult": nestedTaskResult} {
		if p.definition(name) != nil {
			all = append(all, subject{name, shape, p.definition(name)})
		}
	}
	return all
}

const draws = 12

// samples are valid by one of the two descriptions, so that each is shown the members that only the other has.
func samples(document map[string]any, validator *schema.Schema) []any {
	generator := generate.New(document, validator, true)
	values := []any{generator.Minimal(), generator.Fullest()}
	for i := range uint64(draws) {
		values = append(values, generator.Draw(generate.NewChoices(1, i)))
	}
	for n := range generator.TourLength() {
		values = append(values, generator.Tour(n, generate.NewChoices(2, uint64(n))))
	}
	return values
}

var mutations = append(jsonvalue.Array(jsonvalue.MustParse(`[null, true, 0, -1, 0.5, 2, "", "other", [], [1], ["other"], {}, {"other": 1}]`)), jsonvalue.Remove)

// vocabulary holds the names of the properties in some schemas, and the texts that they list.
func vocabulary(documents ...any) map[string]bool {
	words := map[string]bool{}
	jsonvalue.Walk(documents, func(path []string, value any) {
		if n := len(path); n > 1 && path[n-2] == "properties" {
			words[path[n-1]] = true
		} else if text, isText := value.(string); isText && (path[n-1] == "const" || n > 1 && path[n-2] == "enum") {
			words[text] = true
		}
	})
	return words
}

// placeOf names a place in a value by its keys, and by the variants that it lies in. Made-up keys are all alike.
func placeOf(value any, path []string, known map[string]bool) string {
	var place strings.Builder
	for _, key := range path {
		for _, tag := range []string{"type", "method", "mode"} {
			if variant := jsonvalue.String(value, tag); known[variant] {
				place.WriteString("(" + variant + ")")
			}
		}
		if _, isList := value.([]any); isList {
			place.WriteString("[]")
		} else if known[key] {
			place.WriteString("." + key)
		} else {
			place.WriteString(".*")
		}
		value = jsonvalue.Get(value, key)
	}
	return place.String()
}

// withinFreeValue matches the places deep in a value that neither description says anything of.
var withinFreeValue = regexp.MustCompile(`\.\*(\.\*|\[\]){2}`)

// fitsApartFromFormats is Check without the formats, which the published schemas only annotate.
func fitsApartFromFormats(shape *Shape, revision string, value any) bool {
	return !slices.ContainsFunc(shape.Check(revision, value), func(p Problem) bool {
		return !slices.ContainsFunc([]string{TopicBase64, TopicURI, TopicURITemplate}, func(format string) bool { return p.Text == formatFlaw(format, "{ ") })
	})
}

// disagreements lists the places at which the shape and the published schema judge a value differently.
func (s subject) disagreements(t *testing.T, p published, revision string) (found map[string]string, accepted, rejected int) {
	found = map[string]string{}
	theirDocument, ourDocument := p.standalone(s.schema), s.shape.JSONSchema(revision)
	theirs, theirErr := schema.Compile(theirDocument, schema.Options{})
	ours, ourErr := schema.Compile(ourDocument, schema.Options{})
	if theirErr != nil || ourErr != nil {
		t.Fatal(s.name, theirErr, ourErr)
	}
	agree := func(place string, value any) (bothAccept bool) {
		fits, valid := fitsApartFromFormats(s.shape, revision, value), theirs.Accepts(value)
		switch {
		case fits && valid:
			accepted++
		case fits:
			found[fmt.Sprintf("%s accepts %s%s", revision, s.name, place)] = fmt.Sprint(theirs.Validate(value))
		case valid:
			found[fmt.Sprintf("%s rejects %s%s", revision, s.name, place)] = fmt.Sprint(s.shape.Check(revision, value))
		default:
			rejected++
		}
		return fits && valid
	}
	mutated, known := map[string]bool{}, vocabulary(ourDocument, theirDocument)
	for _, value := range slices.Concat(samples(ourDocument, ours), samples(theirDocument, theirs)) {
		if value = generate.Concrete(value); !agree(" whole", value) {
			continue
		}
		jsonvalue.Walk(value, func(path []string, _ any) {
			if place := placeOf(value, path, known); len(path) > 0 && !mutated[place] && !withinFreeValue.MatchString(place) {
				mutated[place] = true
				for _, mutation := range mutations {
					agree(place, jsonvalue.With(value, path, mutation))
				}
			}
		})
	}
	return found, accepted, rejected
}

func TestShapesAgreeWithThePublishedSchemas(t *testing.T) {
	if testing.Short() {
		t.Skip("a long proof without concurrency")
	}
	for _, revision := range Revisions {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			p, accepted, rejected := readPublished(t, revision).amended(t, revision), 0, 0
			for _, s := range p.subjects(revision) {
				found, a, r := s.disagreements(t, p, revision)
				accepted, rejected = accepted+a, rejected+r
				for _, place := range slices.Sorted(maps.Keys(found)) {
					t.Errorf("%s: %.300s", place, found[place])
				}
			}
			if t.Logf("both accept %d values, and both reject %d", accepted, rejected); accepted < 1000 || rejected < 1000 {
				t.Error("too few values were compared")
			}
		})
	}
}

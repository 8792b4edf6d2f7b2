package generate

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab/shareddata"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// A schema counts only if its minimal value, its whole tour and 20 draws all pass the independent validator.
func TestSchemaSuite(t *testing.T) {
	if testing.Short() {
		t.Skip("a long proof without concurrency")
	}
	total, served := 0, 0
	for folder, dialect := range map[string]schema.Dialect{"draft7": schema.Draft7, "draft2020-12": schema.Draft2020} {
		files, _ := filepath.Glob(filepath.Join(shareddata.Path(t, "json-schema-suite"), folder, "*.json"))
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for _, group := range jsonvalue.Array(jsonvalue.MustParse(string(data))) {
				document := jsonvalue.Get(group, "schema")
				validator, err := schema.Compile(document, schema.Options{Dialect: dialect})
				if err != nil || !slices.ContainsFunc(jsonvalue.Array(group, "tests"), func(test any) bool { return jsonvalue.True(test, "valid") }) {
					continue // it needs a remote schema, or nothing is valid
				}
				s := New(document, validator, false)
				values := append(allValues(s, 20), s.Minimal())
				if total++; s.Obstacle() == "" && !slices.ContainsFunc(values, func(value any) bool { return !validator.Accepts(Concrete(value)) }) {
					served++
				} else {
					t.Logf("%s/%s: %s: %s", folder, filepath.Base(file), jsonvalue.String(group, "description"), s.Obstacle())
				}
			}
		}
	}
	t.Logf("valid values for %d of %d schemas", served, total)
	if total < 500 || served*100 < total*98 {
		t.Error("fewer than 98%")
	}
}

func allValues(s *Schema, draws int) (values []any) {
	for n := range s.TourLength() {
		values = append(values, s.Tour(n, NewChoices(1, uint64(n))))
	}
	for n := range draws {
		values = append(values, s.Draw(NewChoices(2, uint64(n))))
	}
	return values
}

package generate

import (
	"errors"
	"hash/fnv"
	"reflect"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/schema"
)

// MinimalObject returns the simplest object for a schema: its required members, and those whose
// default would make the server wait or reach another host.
func MinimalObject(document map[string]any) map[string]any { return asObject(For(document).Minimal()) }

// ValidObject aims at an object that the schema accepts. A validator has the last word.
func ValidObject(document map[string]any, c Chooser) map[string]any {
	return asObject(For(document).Draw(c))
}

func asObject(value any) map[string]any {
	if members := jsonvalue.Object(value); members != nil {
		return members
	}
	return map[string]any{}
}

// Schema makes values for one JSON Schema. It is safe for concurrent use.
type Schema struct {
	document any
	roots    []*node
	// validator is nil if the schema does not compile; our own check then stands in.
	validator *schema.Schema
	// salt sets the file names of this schema apart, so that no tool meets another's file by chance.
	salt         uint32
	minimal      any
	obstacle     string
	tour         func() *tour
	axes         func() []axis
	combinations func() ([]Combination, int)
}

const (
	maxCached       = 16_384
	minimalAttempts = 60
	drawAttempts    = 6
)

var cache struct {
	sync.Mutex
	schemas map[uintptr]*Schema
	// byValidator finds the schema of an equal document, as those share a validator.
	byValidator map[*schema.Schema]*Schema
}

func identity(members map[string]any) uintptr { return reflect.ValueOf(members).Pointer() }

// For is New, remembered by the identity of the document, which must not change.
func For(document map[string]any) *Schema {
	cache.Lock()
	defer cache.Unlock()
	s := cache.schemas[identity(document)]
	if s == nil {
		if cache.schemas == nil || len(cache.schemas) == maxCached {
			cache.schemas, cache.byValidator = map[uintptr]*Schema{}, map[*schema.Schema]*Schema{}
		}
		var validator *schema.Schema
		if document != nil {
			validator, _ = schema.Cached(document, schema.Options{})
		}
		if twin := cache.byValidator[validator]; validator != nil && twin != nil {
			return twin
		}
		s = New(document, validator, true)
		cache.byValidator[validator] = s
		cache.schemas[identity(document)] = s
	}
	return s
}

// New reads a schema. The validator may be nil. With objectOnly every value is an object, as arguments are.
func New(document any, validator *schema.Schema, objectOnly bool) *Schema {
	root, enormous := read(document)
	sum := fnv.New32a()
	_, _ = sum.Write(jsonvalue.Encode(document))
	s := &Schema{document: document, roots: []*node{allOfOne(root)}, validator: validator, salt: sum.Sum32()}
	if objectOnly {
		s.roots = append(s.roots, newNode())
		s.roots[1].types = objectType
	}
	s.tour, s.axes, s.combinations = sync.OnceValue(s.planTour), sync.OnceValue(s.findAxes), sync.OnceValues(s.combine)
	s.obstacle = "it is enormous"
	if !enormous {
		s.findMinimal()
	}
	return s
}

// findMinimal starts from the simplest choices, and strays further with each attempt.
func (s *Schema) findMinimal() {
	spent := 0
	for attempt := 0; attempt < minimalAttempts && spent < 4*maxFuel; attempt++ {
		b := s.builder(&straying{NewChoices(1, uint64(attempt)), attempt})
		b.lean, b.reentries = attempt < minimalAttempts/2, 1+attempt/10
		value, ok := b.value(s.roots, Hint{})
		if ok && s.Accepts(value) {
			s.minimal, s.obstacle = value, ""
			return
		}
		spent += maxFuel - b.fuel
		if attempt == 0 {
			s.obstacle = "nothing that was tried satisfies it"
			if b.obstacle != "" {
				s.obstacle = b.obstacle
			}
		}
	}
}

// straying makes the simplest choice, except in a share of cases that grows with its boldness.
type straying struct {
	*Choices
	boldness int
}

func (s *straying) Intn(n int) int {
	if s.Choices.Intn(20) >= s.boldness {
		return 0
	}
	return s.Choices.Intn(n)
}

func (s *Schema) builder(c Chooser) *builder {
	return &builder{c: c, fuel: maxFuel, reentries: 3, salt: s.salt}
}

// Obstacle says why no valid value can be made, or is empty.
func (s *Schema) Obstacle() string { return s.obstacle }

// Minimal returns the simplest valid value, or nil if there is an obstacle.
func (s *Schema) Minimal() any { return jsonvalue.Clone(s.minimal) }

// Accepts says whether a value is valid once its placeholders are filled.
func (s *Schema) Accepts(value any) bool {
	if s.validator != nil {
		if err := s.validator.Validate(Concrete(value)); !errors.Is(err, schema.ErrUndecided) {
			return err == nil
		}
	}
	return fitAll(s.roots, value)
}

// Draw returns a valid value, or nil if there is an obstacle.
func (s *Schema) Draw(c Chooser) any {
	for attempt := 0; attempt < drawAttempts && s.obstacle == ""; attempt++ {
		b := s.builder(c)
		b.eager = c.Intn(3) == 2
		if value, ok := b.value(s.roots, Hint{}); ok && s.Accepts(value) {
			return value
		}
	}
	return s.Minimal()
}

// Rewrite returns a value with each of its texts changed. What stays the same is shared.
func Rewrite(value any, change func(string) any) any {
	switch v := value.(type) {
	case string:
		return change(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Rewrite(item, change)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = Rewrite(member, change)
		}
		return members
	}
	return value
}

var standIns = strings.NewReplacer(listener, "127.0.0.1:49152", scratch, "/tmp/shakedown-1/roots")

// Concrete fills the run's placeholders with stand-ins, so that a value can be validated.
func Concrete(value any) any {
	if !anyText(value, HasPlaceholder) {
		return value
	}
	return Rewrite(value, func(text string) any {
		if text == port {
			return whole(49152)
		}
		return standIns.Replace(text)
	})
}

// HasPlaceholder says whether a text stands, in part, for a reference or a variable of the run.
func HasPlaceholder(text string) bool { return strings.Contains(text, "‹") }

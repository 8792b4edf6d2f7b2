package schema

import (
	"reflect"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
)

// fuel bounds one validation. A small schema that refers to itself twice takes time exponential in
// the depth of the value, and the validator cannot be cancelled.
type fuel struct {
	sync.Mutex
	left int
}

// meter makes every target of a reference burn fuel. It hooks "format", which the validator checks
// before it descends. It returns nil for a schema without references, whose cost is linear.
func meter(root *jsonschema.Schema) *fuel {
	f, targets := &fuel{}, map[*jsonschema.Schema]bool{}
	eachSchema(reflect.ValueOf(root), map[*jsonschema.Schema]bool{}, func(s *jsonschema.Schema) {
		targets[s.Ref], targets[s.RecursiveRef] = true, true
		if s.DynamicRef != nil {
			targets[s.DynamicRef.Ref] = true
		}
	})
	delete(targets, nil)
	if len(targets) == 0 {
		return nil
	}
	for target := range targets {
		// The meta-schemas are shared by all compilers, and are not ours to change.
		if len(target.Location) >= len(location) && target.Location[:len(location)] == location {
			target.Format = f.burning(target.Format)
		}
	}
	return f
}

func (f *fuel) burning(format *jsonschema.Format) *jsonschema.Format {
	burning := &jsonschema.Format{Validate: func(value any) error {
		f.left--
		if f.left < 0 {
			panic(limit.SchemaSteps.Reached())
		}
		if format == nil {
			return nil
		}
		return format.Validate(value)
	}}
	if format != nil {
		burning.Name = format.Name
	}
	return burning
}

// eachSchema finds subschemas by reflection, so that no keyword is forgotten.
func eachSchema(value reflect.Value, seen map[*jsonschema.Schema]bool, visit func(*jsonschema.Schema)) {
	if !value.IsValid() || !value.CanInterface() {
		return
	}
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if s, ok := value.Interface().(*jsonschema.Schema); ok && value.Kind() == reflect.Pointer && s != nil {
			if seen[s] {
				return
			}
			seen[s] = true
			visit(s)
		}
		eachSchema(value.Elem(), seen, visit)
	case reflect.Struct:
		for _, field := range value.Fields() {
			eachSchema(field, seen, visit)
		}
	case reflect.Slice, reflect.Map:
		for _, item := range value.Seq2() {
			eachSchema(item, seen, visit)
		}
	}
}

package protocol

import "slices"

// The notation in which shapes.go and methods.go are written.

var (
	anything    = &Shape{}
	text        = typed("string")
	boolean     = typed("boolean")
	integer     = typed("integer")
	number      = typed("number")
	anyObject   = typed("object")
	identifier  = typed("string", "integer")
	texts       = list(text)
	uri         = &Shape{types: text.types, format: TopicURI}
	uriTemplate = &Shape{types: text.types, format: TopicURITemplate}
	base64Text  = &Shape{types: text.types, format: TopicBase64}
	fraction    = &Shape{types: number.types, min: new(0.0), max: new(1.0)}
	count       = &Shape{types: integer.types, min: new(0.0)}
)

func typed(types ...string) *Shape  { return &Shape{types: types} }
func oneOf(values ...string) *Shape { return &Shape{types: []string{"string"}, enum: values} }
func list(items *Shape) *Shape      { return &Shape{types: []string{"array"}, items: items} }
func mapOf(values *Shape) *Shape    { return &Shape{types: []string{"object"}, values: values} }
func object(fields ...field) *Shape { return &Shape{types: []string{"object"}, fields: fields} }

// either is a union whose variants are told apart by their shapes.
func either(variants ...field) *Shape { return &Shape{variants: variants} }

// tagged is a union whose variants are told apart by the text of one member.
func tagged(tag string, variants ...field) *Shape {
	for i, v := range variants {
		variants[i].shape = v.shape.with(required(tag, oneOf(v.name)))
	}
	return &Shape{tag: tag, variants: variants}
}

func (s *Shape) with(fields ...field) *Shape { return object(slices.Concat(s.fields, fields)...) }

func required(name string, shape *Shape) field {
	return field{name: name, shape: shape, required: true}
}
func optional(name string, shape *Shape) field { return field{name: name, shape: shape} }
func variant(name string, shape *Shape) field  { return field{name: name, shape: shape} }

func (f field) since(revision string) field { f.first = revision; return f }
func (f field) until(revision string) field { f.last = revision; return f }
func (f field) only(revision string) field  { return f.since(revision).until(revision) }
func (f field) about(topic string) field    { f.topic = topic; return f }
func (f field) ifAbsent(topic string) field { f.absence = topic; return f }

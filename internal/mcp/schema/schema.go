// Package schema compiles and validates JSON Schema that a server supplied, within limits.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

// ErrUndecided wraps every reason for which we cannot judge, as opposed to a fault in the schema:
// an unknown dialect, a remote reference, a limit of ours.
var ErrUndecided = errors.New("cannot be judged")

// location is the made-up address of the schema being compiled.
const location = "https://schema.invalid/root.json"

// Dialect is the JSON Schema version to assume when a schema names none.
type Dialect uint8

// The dialects.
const (
	Lenient   Dialect = iota // 2020-12, or draft-07 if the schema is only valid there
	Draft2020                // 2020-12
	Draft7                   // draft-07
)

// Options say how to read a schema.
type Options struct {
	Dialect Dialect
	// AssertFormat makes "format" a constraint. Without it, format is an annotation in every dialect.
	AssertFormat bool
}

// Schema is a compiled schema.
type Schema struct {
	compiled *jsonschema.Schema
	fuel     *fuel
}

// Violation is the first reason for which a value, or a schema, is invalid.
type Violation struct {
	Path    []string
	Keyword string
	Text    string
}

func (v *Violation) Error() string {
	if len(v.Path) == 0 {
		return v.Text
	}
	return "at " + jsonvalue.Pointer(v.Path) + ": " + v.Text
}

type refusingLoader struct{ asked *bool }

func (l refusingLoader) Load(string) (any, error) {
	*l.asked = true
	return nil, errors.New("references are never fetched")
}

// Compile reads a schema. An error that wraps ErrUndecided is not the schema's fault.
func Compile(document any, options Options) (*Schema, error) {
	if err := withinLimits(document); err != nil {
		return nil, err
	}
	if options.Dialect == Draft7 {
		return compile(document, jsonschema.Draft7, options)
	}
	compiled, err := compile(document, jsonschema.Draft2020, options)
	if err != nil && options.Dialect == Lenient {
		if older, olderErr := compile(document, jsonschema.Draft7, options); olderErr == nil {
			return older, nil
		}
	}
	return compiled, err
}

func compile(document any, draft *jsonschema.Draft, options Options) (schema *Schema, err error) {
	defer undecidedOnPanic(&err)
	var remote bool
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(draft)
	compiler.UseLoader(refusingLoader{&remote})
	compiler.UseRegexpEngine(func(source string) (jsonschema.Regexp, error) { return CompilePattern(source), nil })
	if options.AssertFormat {
		compiler.AssertFormat()
	} else {
		for _, name := range assertedByOldDrafts {
			compiler.RegisterFormat(&jsonschema.Format{Name: name, Validate: func(any) error { return nil }})
		}
	}
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	var invalid *jsonschema.SchemaValidationError
	switch {
	case err == nil:
		return &Schema{compiled, meter(compiled)}, nil
	case remote:
		return nil, fmt.Errorf("%w: it names an unknown dialect or a remote schema", ErrUndecided)
	case errors.As(err, &invalid):
		return nil, violation(invalid.Err)
	}
	return nil, &Violation{Keyword: "$ref", Text: strings.ReplaceAll(err.Error(), location, "")}
}

var assertedByOldDrafts = []string{"json-pointer", "relative-json-pointer", "uuid", "duration", "period", "ipv4", "ipv6",
	"hostname", "email", "date", "time", "date-time", "uri", "iri", "uri-reference", "iri-reference", "uri-template", "semver"}

// Validate returns nil, a *Violation, or an error that wraps ErrUndecided.
// The value must be as jsonvalue decodes it.
func (s *Schema) Validate(value any) (err error) {
	defer undecidedOnPanic(&err)
	if hasEnormousNumber(value) {
		return fmt.Errorf("%w: it holds an enormous number", ErrUndecided)
	}
	if err := s.validate(value); err != nil {
		return violation(err)
	}
	return nil
}

// Accepts says whether the value is known to be valid. It is cheaper than Validate where it is not.
func (s *Schema) Accepts(value any) (accepted bool) {
	defer func() { accepted = recover() == nil && accepted }()
	return !hasEnormousNumber(value) && s.validate(value) == nil
}

func (s *Schema) validate(value any) error {
	if s.fuel != nil {
		s.fuel.Lock()
		defer s.fuel.Unlock()
		s.fuel.left = limit.SchemaSteps.Get()
	}
	return s.compiled.Validate(value)
}

func undecidedOnPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", ErrUndecided, cause)
	}
}

const maxLeaves = 1000

// violation picks one leaf of the validator's tree. The tree's order varies, so the leaves are sorted.
func violation(err error) error {
	var root *jsonschema.ValidationError
	if !errors.As(err, &root) {
		return fmt.Errorf("%w: %w", ErrUndecided, err)
	}
	printer := message.NewPrinter(language.English)
	var leaves []*Violation
	var cyclic bool
	var collect func(*jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		if _, cycle := e.ErrorKind.(*kind.RefCycle); cycle {
			cyclic = true
		}
		if len(e.Causes) == 0 && len(leaves) < maxLeaves {
			leaves = append(leaves, &Violation{e.InstanceLocation, strings.Join(e.ErrorKind.KeywordPath(), "/"), describe(e, printer)})
		}
		for _, cause := range e.Causes {
			collect(cause)
		}
	}
	collect(root)
	if cyclic {
		return fmt.Errorf("%w: the schema refers to itself without end", ErrUndecided)
	}
	return slices.MinFunc(leaves, func(a, b *Violation) int { return strings.Compare(a.Error(), b.Error()) })
}

const maxTimeouts = 3

// Pattern is an ECMA-262 regular expression.
type Pattern struct {
	source string
	linear *regexp.Regexp
	ecma   *regexp2.Regexp
	// timeouts counts matches that ran out of time; an explosive pattern is not paid for again and again.
	timeouts atomic.Int32
}

// CompilePattern never fails: servers write patterns for many engines, and one that we cannot
// read makes only the values that meet it undecided.
func CompilePattern(source string) *Pattern {
	p := &Pattern{source: source}
	var err error
	if p.ecma, err = regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode); err != nil {
		p.ecma, err = regexp2.Compile(source, regexp2.ECMAScript)
	}
	if err == nil {
		p.ecma.MatchTimeout = time.Duration(limit.PatternMs.Get()) * time.Millisecond
	} else {
		p.ecma = nil
		p.linear, _ = regexp.Compile(source)
	}
	return p
}

func (p *Pattern) String() string { return p.source }

// Match says whether the pattern matches, or why that cannot be told.
func (p *Pattern) Match(text string) (bool, error) {
	switch {
	case p.linear != nil:
		return p.linear.MatchString(text), nil
	case p.ecma == nil:
		return false, fmt.Errorf("the pattern %.60q cannot be read", p.source)
	}
	if p.timeouts.Load() < maxTimeouts {
		if matched, err := p.ecma.MatchString(text); err == nil {
			return matched, nil
		}
		p.timeouts.Add(1)
	}
	return false, fmt.Errorf("the pattern %.60q is %s", p.source, limit.PatternMs.Reached())
}

// MatchString serves the validator, which has no way to hear of an error but a panic.
func (p *Pattern) MatchString(text string) bool {
	matched, err := p.Match(text)
	if err != nil {
		panic(err)
	}
	return matched
}

func hasEnormousNumber(value any) bool {
	switch v := value.(type) {
	case json.Number:
		return jsonvalue.Enormous(string(v))
	case []any:
		return slices.ContainsFunc(v, hasEnormousNumber)
	case map[string]any:
		for _, member := range v {
			if hasEnormousNumber(member) {
				return true
			}
		}
	}
	return false
}

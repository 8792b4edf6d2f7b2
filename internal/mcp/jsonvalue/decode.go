// Package jsonvalue reads, walks and writes JSON held as plain Go values:
// nil, bool, string, json.Number, []any and map[string]any.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
)

// ErrTooDeep means that the text nests deeper than limit.Depth.
var ErrTooDeep = errors.New("JSON nested too deeply")

// decoderDepth is just under the depth at which the decoder itself gives up.
const decoderDepth = 9990

// Document is a decoded text, with what decoding would otherwise hide.
type Document struct {
	Value         any
	Depth         int
	DuplicateKeys []string
}

type reader struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
	doc     Document
}

var (
	readers  = sync.Pool{New: func() any { return new(reader) }}
	tolerant = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// Decode reads exactly one JSON value. Numbers keep their text, and the last duplicate key wins.
func Decode(data []byte) (Document, error) {
	r := readers.Get().(*reader)
	r.buffer = *bytes.NewBuffer(data[:len(data):len(data)])
	r.decoder.Reset(&r.buffer, tolerant...)
	value, err := r.value(0)
	if err == nil {
		if _, trailing := r.decoder.ReadToken(); !errors.Is(trailing, io.EOF) {
			err = errors.New("text follows the JSON value")
		}
	}
	doc := r.doc
	r.doc, r.buffer = Document{}, bytes.Buffer{}
	r.decoder.Reset(&r.buffer)
	readers.Put(r)
	if err == nil {
		doc.Value = value
	}
	return doc, err
}

// Parse is Decode for callers that need only the value.
func Parse(data []byte) (any, error) {
	doc, err := Decode(data)
	return doc.Value, err
}

// MustParse reads a literal of this program, and panics if it is not JSON.
func MustParse(literal string) any {
	value, err := Parse([]byte(literal))
	if err != nil {
		panic("bad JSON literal " + literal + ": " + err.Error())
	}
	return value
}

func (r *reader) value(depth int) (any, error) {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	kind := token.Kind()
	switch kind {
	case 'n':
		return nil, nil
	case 't', 'f':
		return token.Bool(), nil
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	}
	depth++
	if depth > min(limit.Depth.Get(), decoderDepth) {
		return nil, ErrTooDeep
	}
	r.doc.Depth = max(r.doc.Depth, depth)
	if kind == '[' {
		return r.array(depth)
	}
	return r.object(depth)
}

func (r *reader) array(depth int) (any, error) {
	items := []any{}
	for r.decoder.PeekKind() != ']' {
		item, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, err := r.decoder.ReadToken()
	return items, err
}

func (r *reader) object(depth int) (any, error) {
	members := map[string]any{}
	for r.decoder.PeekKind() != '}' {
		token, err := r.decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		key, before := token.String(), len(members)
		if members[key], err = r.value(depth); err != nil {
			return nil, err
		}
		if len(members) == before {
			r.doc.DuplicateKeys = append(r.doc.DuplicateKeys, key)
		}
	}
	_, err := r.decoder.ReadToken()
	return members, err
}

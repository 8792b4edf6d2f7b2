// Package textfile reads files as people really save them, and words errors by file and line.
package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
)

const maxSize = 256 << 20

// Read returns a file's text as UTF-8 with LF line ends, whatever its BOM or UTF-16 encoding.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(file, maxSize+1))
		_ = file.Close()
	}
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathErr.Err)
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; check that it is the right file", path, maxSize>>20)
	}
	return Normalize(data), err
}

// Normalize is the decoding that Read applies.
func Normalize(data []byte) []byte {
	text, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // decoding replaces what it cannot read
	return text
}

var syntaxPlace = regexp.MustCompile(`^hujson: line (\d+), column (\d+): `)

// StandardJSON blanks comments and trailing commas. Offsets stay as they were.
func StandardJSON(path string, data []byte) ([]byte, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	if json.Valid(data) {
		return data, nil
	}
	standard, err := hujson.Standardize(append(bytes.Clone(data), '\n'))
	if err != nil {
		return nil, fmt.Errorf("%s:%s%s", path, syntaxPlace.ReplaceAllString(err.Error(), "$1:$2: not valid JSON: "), jsonHint(err.Error()))
	}
	return standard, nil
}

// ReadJSON reads a JSON file into a value. With strict, a key that the value lacks is an error.
func ReadJSON(path string, into any, strict bool) error {
	data, err := Read(path)
	if err != nil {
		return err
	}
	return DecodeJSON(path, data, into, strict)
}

// DecodeJSON is ReadJSON for text that is already read.
func DecodeJSON(path string, data []byte, into any, strict bool) error {
	data, err := StandardJSON(path, data)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if strict {
		decoder.DisallowUnknownFields()
	}
	err = decoder.Decode(into)
	if err == nil {
		return nil
	}
	if typeErr := (*json.UnmarshalTypeError)(nil); errors.As(err, &typeErr) {
		return fmt.Errorf("%s: %s cannot be a JSON %s", Place(path, data, int(typeErr.Offset)), strings.TrimSpace("the value "+typeErr.Field), typeErr.Value)
	}
	if key, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		place := Place(path, data, bytes.Index(data, []byte(key)))
		if near := Suggest(strings.Trim(key, `"`), jsonKeys(reflect.TypeOf(into), map[reflect.Type]bool{})); near != "" && `"`+near+`"` != key {
			return fmt.Errorf("%s: unknown key %s; did you mean %q?", place, key, near)
		}
		return fmt.Errorf("%s: unknown key %s", place, key)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Place words an offset as file:line:column.
func Place(path string, data []byte, offset int) string {
	before := data[:max(0, min(offset, len(data)))]
	return fmt.Sprintf("%s:%d:%d", path, bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n'))
}

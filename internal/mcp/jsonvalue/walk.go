package jsonvalue

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Lookup follows object keys and array indexes, and says whether the path exists.
func Lookup(value any, path ...string) (any, bool) {
	for _, key := range path {
		switch v := value.(type) {
		case map[string]any:
			var found bool
			if value, found = v[key]; !found {
				return nil, false
			}
		case []any:
			index, err := strconv.Atoi(key)
			if err != nil || index < 0 || index >= len(v) {
				return nil, false
			}
			value = v[index]
		default:
			return nil, false
		}
	}
	return value, true
}

// Get returns the value at the path, or nil.
func Get(value any, path ...string) any {
	found, _ := Lookup(value, path...)
	return found
}

// Has says whether the path exists, even with the value null.
func Has(value any, path ...string) bool {
	_, found := Lookup(value, path...)
	return found
}

// String returns the string at the path, or "".
func String(value any, path ...string) string {
	text, _ := Get(value, path...).(string)
	return text
}

// Object returns the object at the path, or nil.
func Object(value any, path ...string) map[string]any {
	members, _ := Get(value, path...).(map[string]any)
	return members
}

// Array returns the array at the path, or nil.
func Array(value any, path ...string) []any {
	items, _ := Get(value, path...).([]any)
	return items
}

// True says whether the value at the path is the boolean true.
func True(value any, path ...string) bool {
	truth, _ := Get(value, path...).(bool)
	return truth
}

// Float returns the number at the path. One out of range becomes an infinity.
func Float(value any, path ...string) (float64, bool) {
	switch v := Get(value, path...).(type) {
	case json.Number:
		number, _ := strconv.ParseFloat(string(v), 64)
		return number, true
	case int:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

// Int returns the number at the path if it is whole and of modest size.
func Int(value any, path ...string) (int, bool) {
	number, ok := Float(value, path...)
	if !ok || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
		return 0, false
	}
	return int(number), true
}

// Type returns the JSON Schema type name of a value; whole numbers are "integer".
func Type(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	if number, ok := Float(value); ok && number == math.Trunc(number) {
		return "integer"
	}
	return "number"
}

// Keys returns an object's keys in order.
func Keys(members map[string]any) []string { return slices.Sorted(maps.Keys(members)) }

// Clone copies a value deeply.
func Clone(value any) any {
	switch v := value.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = Clone(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for key, member := range v {
			members[key] = Clone(member)
		}
		return members
	}
	return value
}

// Equal compares as JSON does: 1.0 equals 1, and key order is nothing.
func Equal(a, b any) bool {
	switch v := a.(type) {
	case []any:
		w, ok := b.([]any)
		return ok && slices.EqualFunc(v, w, Equal)
	case map[string]any:
		w, ok := b.(map[string]any)
		return ok && maps.EqualFunc(v, w, Equal)
	case nil, bool, string:
		return a == b
	}
	_, isNumber := Float(b)
	return isNumber && sameNumber(Text(a), Text(b))
}

func sameNumber(a, b string) bool {
	if a == b {
		return true
	}
	if Enormous(a) || Enormous(b) {
		return false
	}
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}

// Enormous says whether exact arithmetic on a number's text would cost too much.
func Enormous(number string) bool {
	if len(number) > 1000 {
		return true
	}
	at := strings.IndexAny(number, "eE")
	return at >= 0 && len(strings.TrimLeft(number[at+1:], "+-0")) > 3
}

// Walk visits a value and all inside it, parents first, in a fixed order.
// The path is reused between calls.
func Walk(value any, visit func(path []string, value any)) { walk(nil, value, visit) }

func walk(path []string, value any, visit func([]string, any)) {
	visit(path, value)
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			walk(append(path, strconv.Itoa(i)), item, visit)
		}
	case map[string]any:
		for _, key := range Keys(v) {
			walk(append(path, key), v[key], visit)
		}
	}
}

type removal struct{}

// Remove, given to With, deletes the member or item at the path.
var Remove any = removal{}

// With returns the value with one place changed. Only the parents of that place are copied.
func With(value any, path []string, replacement any) any {
	if len(path) == 0 {
		return replacement
	}
	_, removing := replacement.(removal)
	removing = removing && len(path) == 1
	if items, ok := value.([]any); ok {
		index, err := strconv.Atoi(path[0])
		if err != nil || index < 0 || index >= len(items) {
			return value
		}
		items = slices.Clone(items)
		if removing {
			return slices.Delete(items, index, index+1)
		}
		items[index] = With(items[index], path[1:], replacement)
		return items
	}
	members := map[string]any{}
	maps.Copy(members, Object(value))
	if removing {
		delete(members, path[0])
	} else {
		members[path[0]] = With(members[path[0]], path[1:], replacement)
	}
	return members
}

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// Pointer writes a path as an RFC 6901 JSON pointer.
func Pointer(path []string) string {
	var text strings.Builder
	for _, key := range path {
		text.WriteString("/" + pointerEscaper.Replace(key))
	}
	return text.String()
}

// Path reads an RFC 6901 JSON pointer.
func Path(pointer string) []string {
	path := strings.Split(pointer, "/")[1:]
	for i, key := range path {
		path[i] = pointerUnescaper.Replace(key)
	}
	return path
}

package textfile

import (
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
)

const noBreakSpace = "this is a no-break space, as copied from a web page; type a plain one"

// checkUTF8 refuses a legacy code page, since the bytes do not say which one it is.
func checkUTF8(path string, data []byte) error {
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("%s: the byte 0x%X is not UTF-8; save the file as UTF-8 or UTF-16", Place(path, data, at), data[at])
		}
		at += size
	}
	return nil
}

// jsonHint names the usual slip behind a syntax error.
func jsonHint(message string) string {
	switch {
	case strings.Contains(message, `invalid literal: "`) && strings.Contains(message, `\`):
		return "; write each backslash twice, or use / in a path"
	case strings.Contains(message, `'\u00a0'`):
		return "; " + noBreakSpace
	case strings.ContainsAny(message, "“”‘’") || strings.Contains(message, `'\''`):
		return `; text needs straight double quotes (")`
	case strings.Contains(message, "':' after top-level value"):
		return "; put { and } around the whole file"
	}
	return ""
}

// jsonKeys lists the keys of every struct within a type.
func jsonKeys(t reflect.Type, seen map[reflect.Type]bool) (keys []string) {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return jsonKeys(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				keys = append(keys, name)
			}
			keys = append(keys, jsonKeys(field.Type, seen)...)
		}
	}
	return keys
}

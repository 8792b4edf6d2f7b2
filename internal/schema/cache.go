package schema

import (
	"reflect"
	"sync"
)

const maxCached = 8192

type cacheKey struct {
	document uintptr
	options  Options
}

type cacheEntry struct {
	document map[string]any // held so that its address is not reused
	schema   *Schema
	err      error
}

var cache struct {
	sync.Mutex
	entries map[cacheKey]cacheEntry
}

// Cached is Compile, remembered by the identity of the document, which must not change.
func Cached(document map[string]any, options Options) (*Schema, error) {
	key := cacheKey{reflect.ValueOf(document).Pointer(), options}
	cache.Lock()
	defer cache.Unlock()
	entry, found := cache.entries[key]
	if !found {
		if cache.entries == nil || len(cache.entries) == maxCached {
			cache.entries = map[cacheKey]cacheEntry{}
		}
		entry.document = document
		entry.schema, entry.err = Compile(document, options)
		cache.entries[key] = entry
	}
	return entry.schema, entry.err
}

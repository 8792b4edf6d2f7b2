package schema

import (
	"crypto/sha256"
	"reflect"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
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

type textKey struct {
	sum     [sha256.Size]byte
	options Options
}

var cache struct {
	sync.Mutex
	entries map[cacheKey]cacheEntry
	// byText lets every listing and revision of a tool share one compiled schema.
	byText map[textKey]cacheEntry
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
		if cache.byText == nil || len(cache.byText) == maxCached {
			cache.byText = map[textKey]cacheEntry{}
		}
		text := textKey{sha256.Sum256(jsonvalue.Encode(document)), options}
		if entry, found = cache.byText[text]; !found {
			entry.schema, entry.err = Compile(document, options)
			cache.byText[text] = entry
		}
		entry.document = document
		cache.entries[key] = entry
	}
	return entry.schema, entry.err
}

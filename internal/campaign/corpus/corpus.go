// Package corpus stores what generators keep between runs: one file for each entry, named by its
// hash, so that two folders merge by copying one into the other.
package corpus

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	formatVersion = 1
	suffix        = ".case.json"
)

type file struct {
	FormatVersion int             `json:"formatVersion"`
	Generator     string          `json:"generator"`
	Entry         json.RawMessage `json:"entry"`
}

// Read returns the entries of a folder by generator, in the order of their names. It makes a missing folder.
func Read(dir string) (map[string][]json.RawMessage, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, fmt.Errorf("cannot use %s as --corpus-dir: %w", dir, err)
	}
	names, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as --corpus-dir: %w", dir, err)
	}
	entries := map[string][]json.RawMessage{}
	for _, name := range names {
		if !strings.HasSuffix(name.Name(), suffix) || strings.HasPrefix(name.Name(), ".") {
			continue
		}
		var stored file
		path := filepath.Join(dir, name.Name())
		switch err := textfile.ReadJSON(path, &stored, false); {
		case err != nil:
			return nil, fmt.Errorf("%w; delete the file to go on without it", err)
		case stored.FormatVersion > formatVersion:
			return nil, fmt.Errorf("%s has formatVersion %d, and this release reads %d; upgrade shakedown, or delete the file", path, stored.FormatVersion, formatVersion)
		case stored.FormatVersion < 1 || stored.Generator == "" || stored.Entry == nil:
			return nil, fmt.Errorf("%s lacks a formatVersion, a generator or an entry; delete the file to go on without it", path)
		}
		entries[stored.Generator] = append(entries[stored.Generator], stored.Entry)
	}
	return entries, nil
}

// Add stores an entry, unless the folder has it already.
func Add(dir, generator string, entry json.RawMessage) error {
	data, err := jsonvalue.Indent(file{formatVersion, generator, entry})
	if err != nil {
		return fmt.Errorf("the generator %s keeps an entry that is not JSON: %w", generator, err)
	}
	sum := sha256.Sum256(data)
	path := filepath.Join(dir, hex.EncodeToString(sum[:10])+suffix)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return atomicfile.Write(path, data, 0o644)
}

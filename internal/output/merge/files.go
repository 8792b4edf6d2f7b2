package merge

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// CorpusDir is the folder, inside a report folder, whose corpus is merged.
const CorpusDir = "corpus"

// Files holds files by their path inside a report folder.
type Files map[string][]byte

// Collect reads what is carried over as it is: the corpora, whose entries are named by their content,
// and the reproducers of the merged findings, whose targets must keep their own signatures.
func Collect(whole *report.Report, shards []*report.Report) (Files, error) {
	kept := map[*rule.Finding]bool{}
	for _, f := range store.AllFindings(whole) {
		kept[f] = true
	}
	files := Files{}
	var problems []error
	read := func(dir, name string) {
		data, err := os.ReadFile(filepath.Join(dir, name))
		files[name], problems = data, append(problems, err)
	}
	for _, shard := range shards {
		for _, f := range store.AllFindings(shard) {
			if kept[f] && f.Reproducer != "" {
				read(shard.Dir, f.Reproducer)
			}
		}
		_ = fs.WalkDir(os.DirFS(shard.Dir), CorpusDir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				read(shard.Dir, name)
			}
			return nil // a shard need not have a corpus
		})
	}
	return files, errors.Join(problems...)
}

// Write stores the files under a folder.
func (files Files) Write(dir string) error {
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), atomicfile.Write(path, data, 0o644)); err != nil {
			return err
		}
	}
	return nil
}

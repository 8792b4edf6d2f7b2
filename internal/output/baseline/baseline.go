// Package baseline compares a run with a file of accepted findings.
package baseline

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// DefaultPath is the file that --update-baseline writes if none is named.
const DefaultPath = "shakedown-baseline.json"

const formatVersion = 1

var findingID = regexp.MustCompile(`^([0-9a-f]{12}|[0-9a-f]{64})$`)

// File is a baseline.
type File struct {
	path    string
	exists  bool
	entries []report.BaselineEntry
}

// Read loads a baseline of ours or of mcp-wringer's, or a findings.json. A file that is about to be
// updated need not exist, but must be writable.
func Read(path string, updating bool) (*File, error) {
	file := &File{path: path}
	if updating {
		dir := filepath.Dir(path)
		if err := cmp.Or(os.MkdirAll(dir, 0o755), atomicfile.CheckFolder(dir)); err != nil {
			return nil, fmt.Errorf("the baseline %s cannot be updated; name another with --baseline: %w", path, err)
		}
	}
	tree, err := textfile.ReadTree(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && updating:
		return file, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; add --update-baseline to create it", err)
	case err != nil:
		return nil, err
	}
	file.exists = true
	return file, file.read(tree)
}

func (b *File) read(tree *textfile.Node) error {
	if err := tree.Expect("a baseline", textfile.Map); err != nil {
		return err
	}
	if err := tree.Get("formatVersion").CheckVersion(formatVersion); err != nil {
		return err
	}
	if err := tree.CheckKeys("$schema", "formatVersion", "seed", "findings", "findingIds"); err != nil {
		return err
	}
	for _, key := range []string{"findings", "findingIds"} {
		list := tree.Get(key)
		if list.Absent() {
			continue
		}
		if err := list.Expect(key, textfile.List); err != nil {
			return err
		}
		for _, item := range list.Items {
			// The entries of a findings.json, which has a seed, hold many more keys.
			entry, err := readEntry(item, tree.Get("seed") == nil)
			if err != nil {
				return err
			}
			if at := b.index(entry.ID); at < 0 {
				b.entries = append(b.entries, entry)
			} else if b.entries[at].Reason == "" {
				b.entries[at].Reason = entry.Reason
			}
		}
	}
	return nil
}

func readEntry(item *textfile.Node, strict bool) (report.BaselineEntry, error) {
	entry := report.BaselineEntry{ID: item.Text}
	if strict {
		if err := item.CheckKeys("id", "ruleId", "tool", "title", "reason"); err != nil {
			return entry, err
		}
	}
	fields := map[string]*string{"id": &entry.ID, "ruleId": &entry.RuleID, "tool": &entry.Tool, "title": &entry.Title, "reason": &entry.Reason}
	for _, m := range item.Members {
		if field := fields[m.Key]; field != nil && m.Value.Scalar() {
			*field = m.Value.Text
		} else if field != nil && !m.Value.Absent() {
			return entry, m.Value.Expect(m.Key, textfile.String)
		}
	}
	entry.ID = strings.ToLower(strings.TrimSpace(entry.ID))
	if !findingID.MatchString(entry.ID) {
		return entry, item.Errorf("%q is not a finding's id, which is 12 hexadecimal digits; findings.json has them", entry.ID)
	}
	return entry, nil
}

func (b *File) index(id string) int {
	return slices.IndexFunc(b.entries, func(e report.BaselineEntry) bool { return e.ID == id })
}

// Compare sets the report's Baseline. The findings themselves stay as they are.
func (b *File) Compare(r *report.Report) {
	result := &report.Baseline{Path: b.path, Known: []report.BaselineEntry{}, Stale: []report.BaselineEntry{}, Unchecked: []report.BaselineEntry{}}
	matched := map[string]bool{}
	for _, f := range r.Findings {
		for _, id := range slices.Concat([]string{f.ID}, f.FormerIDs.All(), wringerIDs(f)) {
			if at := b.index(id); at >= 0 {
				matched[id] = true
				if !slices.ContainsFunc(result.Known, func(e report.BaselineEntry) bool { return e.ID == f.ID }) {
					result.Known = append(result.Known, describe(f, b.entries[at].Reason))
				}
			}
		}
	}
	for _, entry := range b.entries {
		switch {
		case matched[entry.ID]:
		case len(entry.ID) == wringerIDLength:
			result.NotCarriedOver = append(result.NotCarriedOver, entry.ID)
		case lookedFor(r, entry):
			result.Stale = append(result.Stale, entry)
		default:
			result.Unchecked = append(result.Unchecked, entry)
		}
	}
	r.Baseline = result
}

func describe(f *rule.Finding, reason string) report.BaselineEntry {
	return report.BaselineEntry{ID: f.ID, RuleID: f.RuleID, Tool: f.Tool, Title: f.Title, Reason: reason}
}

// lookedFor says whether the run could have found an entry, so that its absence means something.
func lookedFor(r *report.Report, entry report.BaselineEntry) bool {
	ruleSkipped := slices.ContainsFunc(r.Rules, func(o report.RuleOutcome) bool {
		return o.Status == report.NotTested && (o.ID == entry.RuleID || slices.Contains(o.Aliases, entry.RuleID))
	})
	flaky := slices.ContainsFunc(r.Unconfirmed, func(u report.Unconfirmed) bool { return u.ID == entry.ID })
	listed := slices.ContainsFunc(r.Server.Tools, func(tool map[string]any) bool { return tool["name"] == entry.Tool })
	called := slices.ContainsFunc(r.Tools, func(s report.Statistics) bool { return s.Name == entry.Tool })
	wholeRun := !r.BrokenOff() && r.Shard == nil
	toolTested := called || !listed
	missed := ruleSkipped || flaky
	return wholeRun && toolTested && !missed
}

// Update accepts the run's findings and drops the stale entries. It keeps reasons, and the entries
// that the run could not check. A file that needs no change is left as it is, comments and all.
func (b *File) Update(r *report.Report) (added int, dropped []report.BaselineEntry, err error) {
	b.Compare(r)
	entries := slices.Clone(r.Baseline.Unchecked)
	for _, f := range r.Findings {
		if known := r.Known(f); known != nil {
			entries = append(entries, *known)
		} else {
			added, entries = added+1, append(entries, describe(f, ""))
		}
	}
	slices.SortFunc(entries, func(a, b report.BaselineEntry) int { return strings.Compare(a.ID, b.ID) })
	dropped = r.Baseline.Stale
	for _, id := range r.Baseline.NotCarriedOver {
		dropped = append(dropped, b.entries[b.index(id)])
	}
	same := len(entries) == len(b.entries) && !slices.ContainsFunc(entries, func(e report.BaselineEntry) bool { return b.index(e.ID) < 0 })
	if b.exists && same {
		return 0, nil, nil
	}
	data, err := jsonvalue.Indent(struct {
		FormatVersion int                    `json:"formatVersion"`
		Findings      []report.BaselineEntry `json:"findings"`
	}{formatVersion, entries})
	if err == nil {
		err = atomicfile.Write(b.path, data, 0o644)
	}
	if err != nil {
		return 0, nil, err
	}
	b.entries, b.exists = entries, true
	b.Compare(r)
	return added, dropped, nil
}

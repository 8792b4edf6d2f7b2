// Package protocol describes the five revisions of MCP as data: methods, shapes, headers and handshake.
package protocol

import (
	"fmt"
	"slices"
	"strings"
)

// The revisions. They are dates, so they compare as strings.
const (
	Nov2024 = "2024-11-05"
	Mar2025 = "2025-03-26"
	Jun2025 = "2025-06-18"
	Nov2025 = "2025-11-25"
	Jul2026 = "2026-07-28"
)

// FutureVersion is one that no server has. A server of both eras might take an early date for a handshake's.
const FutureVersion = "2999-01-01"

// Revisions lists them all, oldest first, and Legacy those with a handshake.
var (
	Revisions = []string{Nov2024, Mar2025, Jun2025, Nov2025, Jul2026}
	Legacy    = Until(Nov2025)
)

// Known says whether this is one of the five revisions.
func Known(revision string) bool { return slices.Contains(Revisions, revision) }

// CheckRevision returns an error that lists the revisions if this is not one of them.
func CheckRevision(revision string) error {
	if Known(revision) {
		return nil
	}
	return fmt.Errorf("unknown revision %q; use one of %s", revision, strings.Join(Revisions, ", "))
}

// Modern says whether a revision is stateless, without a handshake.
func Modern(revision string) bool { return revision >= Jul2026 }

// Between lists the revisions from first to last, both included.
func Between(first, last string) []string {
	return slices.DeleteFunc(slices.Clone(Revisions), func(r string) bool { return r < first || r > last })
}

// Since lists a revision and all later ones.
func Since(first string) []string { return Between(first, Jul2026) }

// Until lists a revision and all earlier ones.
func Until(last string) []string { return Between(Nov2024, last) }

// Only lists one revision.
func Only(revision string) []string { return []string{revision} }

// span is a range of revisions; an empty end is open.
type span struct{ first, last string }

func (s span) covers(revision string) bool {
	return revision >= s.first && (s.last == "" || revision <= s.last)
}

// Package sdk tells which findings are the doing of the server's SDK, which its author cannot mend.
package sdk

import (
	_ "embed"
	"encoding/json"
	"slices"

	"golang.org/x/mod/semver"

	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/transport"
)

// releasesText is written by bench/sdks, from a hello server on each release.
//
//go:embed releases.json
var releasesText []byte

// release is what one release of an SDK does by itself, on stdio.
type release struct {
	SDK, Version string
	// Findings gives the rule of each finding, by its id.
	Findings map[string]string
	// Passed are the rules that passed, of those that fail in some release.
	Passed []string
}

// Attribute names the SDK in the report, and marks the findings that a hello server on it shows too.
func Attribute(r *report.Report, server target.Spec) {
	r.SDK = recognize(server)
	if r.SDK == nil || r.Transport != transport.Stdio {
		return // over HTTP, much of the protocol is the author's own wiring
	}
	var releases []release
	_ = json.Unmarshal(releasesText, &releases) // a test reads it too
	attribute(r, releases)
}

func attribute(r *report.Report, releases []release) {
	releases = slices.DeleteFunc(slices.Clone(releases), func(each release) bool { return each.SDK != r.SDK.Name })
	witnesses := around(releases, r.SDK.Version)
	if witnesses == nil {
		return
	}
	newest := releases[len(releases)-1]
	for _, f := range r.Findings {
		if slices.ContainsFunc(witnesses, func(each release) bool { return each.Findings[f.ID] == "" }) {
			continue
		}
		f.SDK = r.SDK.Name
		if slices.Contains(newest.Passed, f.RuleID) {
			r.SDK.Mended, r.SDK.MendedIn = append(r.SDK.Mended, f.ID), newest.Version
		}
	}
}

// around returns the releases that speak for a version: one with its minor number, or else the two that it
// lies between. Nothing is known of a version beyond them.
func around(oldestFirst []release, version string) []release {
	minor := func(version string) string { return semver.MajorMinor("v" + version) }
	at, same := slices.BinarySearchFunc(oldestFirst, minor(version), func(each release, wanted string) int {
		return semver.Compare(minor(each.Version), wanted)
	})
	switch {
	case same:
		return oldestFirst[at : at+1]
	case at > 0 && at < len(oldestFirst):
		return oldestFirst[at-1 : at+1]
	}
	return nil
}

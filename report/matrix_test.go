package report

import (
	"reflect"
	"testing"
)

func TestMatrixCountsByAreaAndRevision(t *testing.T) {
	const older, newer = "2025-11-25", "2026-07-28"
	r := &Report{Revisions: []string{newer, older}, Rules: []RuleOutcome{
		{ID: "tools.a", Revisions: map[string]Status{older: Passed, newer: Failed}},
		{ID: "tools.b", Revisions: map[string]Status{older: NotTested, newer: Passed}},
		{ID: "ping.a", Revisions: map[string]Status{older: Passed}},
		{ID: "http.a"},
	}}
	want := Matrix{Revisions: []string{older, newer}, Rows: []MatrixRow{
		{"ping", []MatrixCell{{Passed: 1}, {}}},
		{"tools", []MatrixCell{{Passed: 1, NotTested: 1}, {Passed: 1, Failed: 1}}},
	}}
	if got := r.Matrix(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

package store

import (
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/output/reproducer"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	firstID  = "aaaaaaaaaaaa"
	secondID = "bbbbbbbbbbbb"
)

func run(id string) *report.Report {
	const revision = "2025-11-25"
	ping := scenario.Step{Type: scenario.Send, Message: []byte(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)}
	return &report.Report{
		FormatVersion: report.FormatVersion, Server: &scenario.Server{Name: "notes"}, Revisions: []string{revision},
		ServerLog: "log of " + id, Locations: map[string]report.Location{},
		Findings: []*rule.Finding{{ID: id, RuleID: "ping.answered", Severity: rule.Low, Revision: revision,
			Scenario: &scenario.Scenario{Revision: revision, Steps: []scenario.Step{ping}}}},
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stored(t *testing.T, r *report.Report) string {
	dir := filepath.Join(t.TempDir(), "reports")
	check(t, Write(dir, r, reproducer.Target{}, nil, nil))
	return dir
}

// expectRun requires the folder to hold the whole of the run that found this id.
func expectRun(t *testing.T, dir, id string) {
	t.Helper()
	r, err := Read(dir)
	check(t, err)
	if f := r.Findings[0]; f.ID != id || f.Scenario == nil || r.ServerLog != "log of "+id {
		t.Errorf("want the run of %s; got %+v, with the log %q", id, f, r.ServerLog)
	}
}

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}

func TestARunReplacesTheLastButNoFileOfTheUser(t *testing.T) {
	dir := stored(t, run(firstID))
	expectRun(t, filepath.Join(dir, findingsFile), firstID)
	check(t, os.WriteFile(filepath.Join(dir, reproducersDir, "mine.repro.json"), nil, 0o600))
	check(t, Write(dir, run(secondID), reproducer.Target{}, nil, nil))
	expectRun(t, dir, secondID)
	if exists(dir, reproducersDir, firstID+reproducer.Suffix) || !exists(dir, reproducersDir, "mine.repro.json") {
		t.Error("the wrong reproducers were kept")
	}
}

func TestOnlyAFolderOfOurOwnIsHiddenFromGit(t *testing.T) {
	theirs := t.TempDir()
	check(t, Prepare(theirs))
	if exists(theirs, ".gitignore") || !exists(stored(t, run(firstID)), ".gitignore") {
		t.Error("the .gitignore is in the wrong folder")
	}
}

func TestASecretIsInNoFileHoweverAReporterEscapesIt(t *testing.T) {
	const value = "PLANTED<key>"
	var secrets secret.Set
	secrets.Add(value)
	r, dir := run(firstID), t.TempDir()
	r.Server.Name, r.ServerLog = value, value
	twice := report.Reporter{File: "twice.html", Render: func(w io.Writer, r *report.Report) error {
		_, err := io.WriteString(w, html.EscapeString(html.EscapeString(r.Server.Name)))
		return err
	}}
	check(t, Write(dir, r, reproducer.Target{}, &secrets, []report.Reporter{twice}))
	for _, name := range []string{runFile, logFile, twice.File} {
		if text, _ := os.ReadFile(filepath.Join(dir, name)); !strings.Contains(string(text), secret.Mask) {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestAnEditedFolderIsRefusedWithTheCause(t *testing.T) {
	for want, edit := range map[string][2]string{
		"upgrade it":                     {`"formatVersion": 1`, `"formatVersion": 2`},
		"lies outside the report folder": {`"reproducers/`, `"../`},
		"is not the id of a finding":     {`"id": "`, `"id": "../`},
		"dreadful":                       {`"low"`, `"dreadful"`},
	} {
		dir := stored(t, run(firstID))
		path := filepath.Join(dir, findingsFile)
		text, _ := os.ReadFile(path)
		check(t, os.WriteFile(path, []byte(strings.Replace(string(text), edit[0], edit[1], 1)), 0o600))
		if _, err := Read(dir); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}

func TestAFindingOutlivesItsReproducer(t *testing.T) {
	dir := stored(t, run(firstID))
	check(t, os.RemoveAll(filepath.Join(dir, reproducersDir)))
	r, err := Read(dir)
	check(t, err)
	if f := r.Findings[0]; f.Reproducer != "" || f.Scenario != nil {
		t.Errorf("%+v", f)
	}
}

func TestAFailedWriteLeavesTheLastRunWhole(t *testing.T) {
	for name, reporter := range map[string]report.Reporter{
		"a reporter fails":       {File: "a.txt", Render: func(io.Writer, *report.Report) error { return io.ErrShortWrite }},
		"a folder is in the way": {File: "taken", Render: func(io.Writer, *report.Report) error { return nil }},
	} {
		dir, r := stored(t, run(firstID)), run(secondID)
		check(t, os.Mkdir(filepath.Join(dir, "taken"), 0o700))
		before := files(dir)
		if err := Write(dir, r, reproducer.Target{}, nil, []report.Reporter{reporter}); err == nil || r.Findings[0].Reproducer != "" {
			t.Errorf("%s: %v, and the reproducer is said to be %q", name, err, r.Findings[0].Reproducer)
		}
		expectRun(t, dir, firstID)
		if after := files(dir); !slices.Equal(before, after) {
			t.Errorf("%s: %q became %q", name, before, after)
		}
	}
}

func TestAWriterKilledAtAnyMoveLeavesOneWholeRun(t *testing.T) {
	moves := []string{findingsFile, filepath.Join(reproducersDir, secondID+reproducer.Suffix), runFile, logFile}
	for done := -1; done <= len(moves); done++ {
		dir, r := stored(t, run(firstID)), run(secondID)
		left, want := filepath.Join(dir, readyDir), secondID
		if done < 0 {
			left, want = filepath.Join(dir, draftDir), firstID
		}
		check(t, os.MkdirAll(filepath.Join(left, reproducersDir), 0o700))
		check(t, writeReproducers(left, r, reproducer.Target{}))
		check(t, writeReports(left, r, nil, nil))
		for _, name := range moves[:max(0, done)] {
			check(t, os.Rename(filepath.Join(left, name), filepath.Join(dir, name)))
		}
		expectRun(t, dir, want)
	}
}

func TestAnUnwritableFolderOfReproducersIsToldBeforeTheRun(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, reproducersDir), 0o500))
	if os.WriteFile(filepath.Join(dir, reproducersDir, "probe"), nil, 0o600) == nil {
		t.Skip("this user can write anywhere")
	}
	if err := Prepare(dir); !strings.Contains(fmt.Sprint(err), reproducersDir) {
		t.Errorf("got %v", err)
	}
}

package written

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var actionsByMethod = map[string]string{"tools/call": "call", "resources/read": "read", "prompts/get": "get"}

// CheckSavable returns the error that Save would give for a file, so that no call is made in vain.
func CheckSavable(path string) error {
	_, err := openForSaving(path)
	return err
}

// openForSaving opens a file, which then has a key tests in block style.
func openForSaving(path string) (*draft, error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".yaml" && extension != ".yml" {
		return nil, fmt.Errorf("a test is saved as YAML, and %s is not named so; try %s",
			path, filepath.Join(DefaultDir, "calls.yaml"))
	}
	d, err := openDraft(path)
	if err != nil {
		return nil, err
	}
	if isForeign(d.root) {
		return nil, fmt.Errorf("%s is in mcp-assert's format, which holds one test; save to another file", path)
	}
	r := &reader{path: path}
	r.keep(d.root.Get("formatVersion").CheckVersion(FormatVersion))
	r.members(d.root, "a test file", fileKeys...)
	tests := d.root.Get("tests")
	if r.items(tests, "tests"); r.err != nil {
		return nil, r.err
	}
	if d.root.Absent() {
		d.lines = append(d.lines, fmt.Sprintf("formatVersion: %d", FormatVersion))
	}
	if tests == nil {
		d.lines = append(d.lines, "tests:")
	} else if line, _ := Position(tests.Place); tests.Kind == textfile.List && len(tests.Items) == 0 {
		d.lines[line-1] = strings.TrimRight(strings.Replace(d.lines[line-1], "[]", "", 1), " ")
	}
	return d, d.parse(strings.Join(d.lines, "\n") + "\n")
}

// Save appends a request and its answer to a file as a test, and returns the test's name.
func Save(path string, step *Step, answer *Answer, redact func(string) string) (name string, err error) {
	d, err := openForSaving(path)
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(d.root.Members, func(m textfile.Member) bool { return m.Key == "tests" })
	start, end, err := d.block(d.root.Members[at])
	if err != nil {
		return "", err
	}
	indent := "  "
	isItem := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "-") }
	if first := slices.IndexFunc(d.lines[start:end], isItem); first >= 0 {
		indent = strings.Repeat(" ", indentOf(d.lines[start+first]))
	}
	params, others := redacted(step.Params, redact), jsonvalue.Array(d.meaning, "tests")
	action, subject := actionsByMethod[step.Method], jsonvalue.String(params, "name")+jsonvalue.String(params, "uri")
	arguments, expect := jsonvalue.Object(params, "arguments"), scenario.Object{"answer": answer.Stored(nil)}
	name = freeName(subject, arguments, others)

	saved, inner := scenario.Object{action: subject, "expect": expect}, indent+"      "
	text := indent + "- name: " + scalar(name) + "\n" + indent + "  steps:\n"
	text += indent + "    - " + action + ": " + scalar(subject) + "\n"
	if len(arguments) > 0 {
		saved["args"] = arguments
		text += inner + "args:" + afterKey(arguments, inner+"  ")
	}
	text += inner + "expect:" + afterKey(expect, inner+"  ")
	if len(others) > 0 {
		text = "\n" + text
	}
	d.lines = slices.Insert(d.lines, end, splitLines(text)...)
	test := scenario.Object{"name": name, "steps": []any{saved}}
	d.meaning = jsonvalue.With(d.meaning, []string{"tests"}, append(slices.Clip(others), test))
	return name, d.write()
}

// freeName names a test after its request, unlike any of the others.
func freeName(subject string, arguments scenario.Object, others []any) string {
	words := []string{subject}
	for _, key := range jsonvalue.Keys(arguments) {
		words = append(words, key+"="+plain(arguments[key]))
	}
	base := jsonvalue.Clip(strings.Join(strings.Fields(strings.Join(words, " ")), " "), 70)
	name := base
	taken := func(test any) bool { return jsonvalue.String(test, "name") == name }
	for n := 2; slices.ContainsFunc(others, taken); n++ {
		name = fmt.Sprintf("%s (%d)", base, n)
	}
	return name
}

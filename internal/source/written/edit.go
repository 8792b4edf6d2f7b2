package written

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const byteOrderMark = "\ufeff"

// draft is a test file being edited as lines of text, so that all that is not edited stays as it was typed.
type draft struct {
	path  string
	raw   []byte
	lines []string
	root  *node
	// meaning is what the file must read as once it is edited.
	meaning any
}

func openDraft(path string) (*draft, error) {
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	d := &draft{path: path, raw: raw}
	return d, d.parse(string(textfile.Normalize(raw)))
}

func (d *draft) parse(text string) (err error) {
	d.lines = nil
	if text != "" {
		d.lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	if d.root, err = textfile.ParseTree(d.path, []byte(text)); err == nil {
		d.meaning = d.root.Value()
	}
	return err
}

// Position returns the line and column of a place, counted from 1.
func Position(place string) (line, column int) {
	parts := strings.Split(place, ":")
	line, _ = strconv.Atoi(parts[max(0, len(parts)-2)])
	column, _ = strconv.Atoi(parts[len(parts)-1])
	return line, column
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// block returns the lines of a key that opens its line: from that one to the last that belongs to its value.
func (d *draft) block(m textfile.Member) (start, end int, err error) {
	line, column := Position(m.Place)
	start, end = line-1, line
	if indentOf(d.lines[start]) != column-1 {
		return 0, 0, fmt.Errorf("%s: put %s at the start of a line of its own, so that it can be written", m.Place, m.Key)
	}
	for i := line; i < len(d.lines); i++ {
		text, depth := strings.TrimSpace(d.lines[i]), indentOf(d.lines[i])
		// A list may be as far left as its key, and so may the end of a value in brackets.
		continues := depth == column-1 && text != "" && strings.ContainsRune("-]}", rune(text[0])) && text != "---"
		switch {
		case text == "":
		case depth >= column || continues:
			end = i + 1
		case text[0] != '#':
			return start, end, nil
		}
	}
	return start, end, nil
}

// comments returns those in some lines. The lexer knows a # in a text from one that begins a comment.
func comments(lines []string) (all []string) {
	for _, t := range lexer.Tokenize(strings.Join(lines, "\n") + "\n") {
		if t.Type == token.CommentType {
			all = append(all, "#"+strings.TrimRight(t.Value, "\r\n"))
		}
	}
	return all
}

// replace gives a key a new value. The comments in the old one are kept, above the key.
func (d *draft) replace(m textfile.Member, value any) error {
	start, end, err := d.block(m)
	if err != nil {
		return err
	}
	indent := strings.Repeat(" ", indentOf(d.lines[start]))
	var lines []string
	for _, comment := range comments(d.lines[start:end]) {
		lines = append(lines, indent+comment)
	}
	text := indent + m.Key + ":" + afterKey(value, indent+"  ")
	d.lines = slices.Replace(d.lines, start, end, append(lines, splitLines(text)...)...)
	return nil
}

func splitLines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

// write replaces the file, but only with a text that is read back as what was meant.
func (d *draft) write() error {
	text := strings.Join(d.lines, "\n") + "\n"
	reread, err := textfile.ParseTree(d.path, []byte(text))
	if err != nil || !jsonvalue.Equal(reread.Value(), d.meaning) {
		return fmt.Errorf("%s is left as it was: it is laid out in a way that cannot be edited safely; "+
			"write its tests in YAML's block style, without anchors on answers", d.path)
	}
	if bytes.Contains(d.raw, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(d.raw, []byte(byteOrderMark)) {
		text = byteOrderMark + text
	}
	path, mode := d.path, fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		path, _ = filepath.EvalSymlinks(path)
		mode = info.Mode().Perm()
	} else if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), mode)
}

// Update is a new stored answer for a step of a test.
type Update struct {
	Test   *Test
	Step   int
	Answer any
}

// Store writes new answers into their files.
func Store(updates []Update) (err error) {
	byFile := map[string][]Update{}
	for _, update := range updates {
		byFile[update.Test.File] = append(byFile[update.Test.File], update)
	}
	for path, own := range byFile {
		err = errors.Join(err, storeIn(path, own))
	}
	return err
}

// storeIn finds each step anew by its test's name, since the file may have been edited while the tests ran.
func storeIn(path string, updates []Update) error {
	d, err := openDraft(path)
	if err != nil {
		return err
	}
	tests, err := Parse(path, textfile.Normalize(d.raw))
	if err != nil {
		return err
	}
	for i, test := range slices.Backward(tests) {
		for j, step := range slices.Backward(test.Steps) {
			at := slices.IndexFunc(updates, func(u Update) bool { return u.Test.Name == test.Name && u.Step == j })
			if at < 0 || step.stored == nil {
				continue
			}
			if err := d.replace(*step.stored, updates[at].Answer); err != nil {
				return err
			}
			place := []string{"tests", strconv.Itoa(i), "steps", strconv.Itoa(j), "expect", "answer"}
			d.meaning = jsonvalue.With(d.meaning, place, updates[at].Answer)
		}
	}
	return d.write()
}

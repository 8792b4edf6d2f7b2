package written

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "t.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func contentOf(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestUpdateKeepsWhatAPersonWrote(t *testing.T) {
	const before = `# top
tests:
    - name: t   # named
      steps:
        - call: give
          args: {content: [], structuredContent: {city: Oslo, n: 2, text: "# a\nb"}}
          expect:
            answer:  # why
              structured:
                # varies
                n: <any>
                city: Bergen # the old one
                text: |
                  # no comment
                  b

            # between
            contains: Oslo
# end
`
	want := before[:strings.Index(before, "            answer:")] + `            # why
            # varies
            # the old one
            answer:
              structured:
                city: Oslo
                "n": <any>
                text: |-
                  # a
                  b
` + before[strings.Index(before, "\n            # between"):]
	for _, style := range []func(string) string{strings.Clone, func(text string) string {
		return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n")
	}} {
		path := fileWith(t, style(before))
		if err := Store(play(t, path, before, Setting{Update: true}).Updates); err != nil {
			t.Fatal(err)
		}
		if got := contentOf(path); got != style(want) {
			t.Errorf("got\n%s", got)
		}
	}
	if again := play(t, "t.yaml", want, Setting{Update: true}); again.Updates != nil || again.Failures != nil {
		t.Errorf("the stored answer does not hold: %+v", again)
	}
}

func TestAFileThatCannotBeEditedIsLeftAlone(t *testing.T) {
	text := oneTest(`{call: say, args: {text: a}, expect: {answer: null}}`)
	path := fileWith(t, text)
	err := Store(play(t, path, text, Setting{Update: true}).Updates)
	if err == nil || !strings.Contains(err.Error(), "line of its own") || contentOf(path) != text {
		t.Errorf("got %v and\n%s", err, contentOf(path))
	}
}

func answerOf(text string) *Answer {
	a := &Answer{Exchange: &scenario.Exchange{}, method: "tools/call",
		Result: scenario.Object{"content": []any{scenario.Object{"type": "text", "text": text}}}}
	a.read(false)
	return a
}

func TestStoredAnswersMaskWhatVaries(t *testing.T) {
	stored := answerOf(`{"id":41,"createdAt":1700000000,"text":"at 2020-01-02T03:04:05Z","count":2}`).Stored(nil)
	if got := jsonvalue.Text(stored); got != `{"json":{"id":"<id>","count":2,"createdAt":"<time>","text":"at <time>"}}` {
		t.Fatal(got)
	}
	for text, fits := range map[string]bool{
		`{"id":"x-9","createdAt":1800000000,"text":"at 2031-05-06T07:08:09.1+02:00","count":2}`: true,
		`{"id":41,"createdAt":1700000000,"text":"at 2020-01-02T03:04:05Z","count":3}`:           false,
		`{"id":null,"createdAt":1700000000,"text":"at 2020-01-02T03:04:05Z","count":2}`:         false,
		`{"id":41,"createdAt":1700000000,"text":"at undefined","count":2}`:                      false,
	} {
		if jsonvalue.Equal(answerOf(text).Stored(stored), stored) != fits {
			t.Errorf("%s: want fits = %v", text, fits)
		}
	}
}

func TestSaveAppendsInTheFilesOwnLayout(t *testing.T) {
	const added = "- name: say text=a\n  steps:\n    - call: say\n      args:\n        text: a\n" +
		"      expect:\n        answer:\n          text: b\n"
	indented := "  " + strings.ReplaceAll(strings.TrimSuffix(added, "\n"), "\n", "\n  ") + "\n"
	step := NewStep("tools/call", scenario.Object{"name": "say", "arguments": scenario.Object{"text": "a"}})
	for before, want := range map[string]string{
		"":                   "formatVersion: 1\ntests:\n" + indented,
		"# mine":             "# mine\nformatVersion: 1\ntests:\n" + indented,
		"tests: [] # none\n": "tests:  # none\n" + indented,
		"tests:\n" + added + "# the server\nserver: {url: x}\n": "tests:\n" + added + "\n" +
			strings.Replace(added, "text=a", "text=a (2)", 1) + "# the server\nserver: {url: x}\n",
	} {
		path := fileWith(t, before)
		if _, err := Save(path, step, answerOf("b"), strings.Clone); err != nil || contentOf(path) != want {
			t.Errorf("%q: got %v and\n%s", before, err, contentOf(path))
		}
	}
}

func TestAnyValueSurvivesAsYAML(t *testing.T) {
	pieces := strings.Split("a| |\n|\n|#|: |:|-|- |\"|'|\\|\t|\r|é|😀|\x00|\x1b|\u00a0|\u2028|null|~|1|0x1|{|]|&|*|!|%|---|<<|?|>|,|\ufeff", "|")
	random := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 3000 {
		value := scenario.Object{text(): []any{text(), scenario.Object{"k": text(), "l": nil}, []any{text()}}, "z": text()}
		tree, err := textfile.ParseTree("t.yaml", []byte(toYAML(value)))
		if err != nil || !jsonvalue.Equal(tree.Value(), value) {
			t.Fatalf("%q became\n%s\n%v", jsonvalue.Text(value), toYAML(value), err)
		}
	}
}

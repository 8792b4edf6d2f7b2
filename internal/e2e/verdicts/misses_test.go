//go:build linux

package verdicts

import (
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
)

// refusing takes the lines that match for invalid.
func refusing(pattern string) process {
	return started(script{frame: func(line []byte, send func(string)) bool {
		r := request{send: send}
		if !regexp.MustCompile(pattern).Match(line) || json.Unmarshal(line, &r) != nil {
			return false
		}
		r.fail(-32600)
		return true
	}})
}

// readByRead takes whatever one read gives for one message.
var readByRead = started(script{listen: func(s *script, _ []string) {
	for buffer := make([]byte, 1<<20); ; {
		count, err := os.Stdin.Read(buffer)
		if err != nil {
			return
		}
		for line := range bytes.Lines(buffer[:count]) {
			s.receive(line, say)
		}
	}
}})

// firstOfTwo loses a request that has arrived together with one of the same method.
var firstOfTwo = started(script{listen: func(s *script, _ []string) {
	for input := bufio.NewReader(os.Stdin); ; {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		s.receive(line, say)
		if next, _ := input.Peek(input.Buffered()); bytes.Contains(line, listing) && bytes.Contains(next, listing) {
			_, _ = input.ReadBytes('\n')
		}
	}
}})

var listing = []byte(`"tools/list"`)

// noticeEndsBatch answers batches, unless they end in a notification.
var noticeEndsBatch = started(script{revisions: []string{"2025-03-26"}, frame: func(line []byte, send func(string)) bool {
	var members []json.RawMessage
	if json.Unmarshal(line, &members) != nil || len(members) == 0 {
		return false
	}
	var answers []string
	for _, member := range members {
		(&script{}).handle(member, func(answer string) { answers = append(answers, answer) })
	}
	if !bytes.Contains(members[len(members)-1], []byte("notifications/")) {
		send("[" + strings.Join(answers, ",") + "]")
	}
	return true
}})

func falsy(id string) bool { return id == "0" || id == `""` }

var falsyTokens = started(script{tools: tool("show_progress", "", ""), on: calls(func(r *request) string {
	if !falsy(string(r.Params.Meta.ProgressToken)) {
		r.progress(1)
	}
	return text("Done")
})})

const prompts = `{"prompts":[{"name":"greet","arguments":[{"name":"who"}]}]}`

// samples asks the client's model whenever its prompt is asked for.
var samples = started(script{capabilities: `"prompts":{},`, on: map[string]handler{
	"prompts/list": always(prompts),
	"prompts/get": func(r *request) string {
		if r.Params.Name != "greet" {
			return r.fail(-32602)
		}
		r.sample()
		return `{"messages":[]}`
	},
}})

func tooManyValues(revision string) row {
	const capabilities = `"prompts":{},"completions":{},`
	values := `"a"` + strings.Repeat(`,"a"`, 100)
	return row{"101 completions in " + revision, "conform --spec " + revision, "completion.max-100-values", "medium",
		started(script{revisions: []string{revision}, capabilities: capabilities, on: map[string]handler{
			"prompts/list": always(prompts), "completion/complete": always(`{"completion":{"values":[` + values + `]}}`),
		}})}
}

var misses = []row{
	{"CR LF ends the server", conform + " --rule jsonrpc.*", "crash.process-exit", "high",
		started(script{frame: func(line []byte, _ func(string)) bool {
			if bytes.HasSuffix(line, []byte("\r\n")) {
				os.Exit(1)
			}
			return false
		}})},
	{"spaces", conform, "jsonrpc.any-spelling", "medium", refusing(`"method": `)},
	{"another order of keys", conform, "jsonrpc.any-spelling", "medium", refusing(`"method":.*"jsonrpc":.*"id":`)},
	{"escapes in keys", conform, "jsonrpc.any-spelling", "medium", refusing(`"\\u006dethod"`)},
	{"a message in several writes", conform, "jsonrpc.any-spelling", "medium", readByRead},

	{"a progress token that looks false", conform, "progress.falsy-token", "low", falsyTokens},

	{"a prompt uses an undeclared capability", conform, "lifecycle.negotiated-capabilities", "medium", samples},

	tooManyValues("2024-11-05"), tooManyValues("2025-03-26"), tooManyValues("2025-06-18"), tooManyValues(usual),
	{"an unknown tool succeeds", conform, "tools.unknown-name", "medium",
		started(script{tools: tool("only", "", ""), frame: func(line []byte, send func(string)) bool {
			line = regexp.MustCompile(`"name":"[^"]*"`).ReplaceAll(line, []byte(`"name":"only"`))
			(&script{tools: tool("only", "", "")}).handle(line, send)
			return true
		}})},
	{"a tool's view does not exist", conform, "tools.ui-resource-exists", "medium",
		started(script{tools: tool("chart", "", `,"_meta":{"ui":{"resourceUri":"ui://chart"}}`)})},
}

func TestNoDefectIsMissed(t *testing.T) { judgeRows(t, misses) }

var silences = []row{
	{"two messages in one write", conform, "jsonrpc.any-spelling", "medium", firstOfTwo},
	{"a batch that ends in a notification", "conform --spec 2025-03-26", "jsonrpc.batch-each-answered", "low",
		noticeEndsBatch},
	{"a cancelled id that looks false", conform, "cancellation.falsy-id", "low",
		cancellable(usual, func(id string) bool { return !falsy(id) })},
}

func TestNoSilenceIsMissed(t *testing.T) {
	skipUnlessLong(t)
	judgeRows(t, silences)
}

var crashesOnAPair = started(script{
	tools: tool("export", `"rows":{"type":"integer","minimum":1,"maximum":5000},"title":{"type":"string"},`+
		`"format":{"enum":["csv","tsv","json","xml","html","pdf","ods","text"]}`, ""),
	on: calls(func(r *request) string {
		if r.Params.Arguments["rows"] == 5000.0 && r.Params.Arguments["format"] == "pdf" {
			os.Exit(1)
		}
		return text("Done")
	})})

func TestEveryPairOfEdgesIsTried(t *testing.T) {
	h := newHome(t)
	r := h.judge("run --cases 300 --rule crash.* --spec "+usual, crashesOnAPair.target(t)...)
	h.want(r, "crash.process-exit", "high")
	if !strings.Contains(h.read(reports+"run.json"), `"pairs"`) {
		t.Error("the share of pairs is not reported")
	}
}

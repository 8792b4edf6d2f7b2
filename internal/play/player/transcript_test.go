package player_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var update = flag.Bool("update", false, "rewrite the transcripts")

// TestTranscripts plays each section of testdata/*.txtar. A line that starts with "> " is a command (see
// command), the first of which names the server (see servers). The other lines are what must come of it.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	if len(paths) == 0 {
		t.Fatal("there are no transcripts")
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, section := range archive.Files {
			t.Run(filepath.Base(path)+"/"+section.Name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					want := strings.ReplaceAll(string(section.Data), "\r\n", "\n")
					got := transcribe(t, want)
					archive.Files[i].Data = []byte(got)
					if got != want && !*update {
						t.Errorf("got\n%s\nwant\n%s", got, want)
					}
				})
			})
		}
		if *update {
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

type transcript struct {
	t       *testing.T
	out     strings.Builder
	began   time.Time
	quiet   bool
	scratch string

	player  *player.Player
	server  *scenario.Server
	session *rule.Session
	// traces are those that were begun, and last the exchange of the last command.
	traces []*scenario.Trace
	last   *scenario.Exchange
}

func transcribe(t *testing.T, script string) string {
	tr := &transcript{t: t}
	for line := range strings.Lines(script) {
		if command, isCommand := strings.CutPrefix(line, "> "); isCommand {
			tr.out.WriteString(line)
			tr.began = time.Now()
			verb, rest, _ := strings.Cut(strings.TrimSpace(command), " ")
			tr.command(verb, rest)
		}
	}
	tr.quiet = true
	return tr.out.String() + "\n"
}

var boilerplate = regexp.MustCompile(`"jsonrpc":"2.0",?|,"type":"text"|"_meta":\{"io\.model.*"2026-07-28"\}`)

// printf writes a line, after the time since the command began.
func (tr *transcript) printf(format string, args ...any) {
	if tr.quiet {
		return
	}
	line := boilerplate.ReplaceAllString(fmt.Sprintf(format, args...), "")
	line = strings.NewReplacer("9000000", "f", tr.scratch, "SCRATCH", "\n", `\n`).Replace(line)
	fmt.Fprintf(&tr.out, "%8.3f %.130s\n", time.Since(tr.began).Seconds(), line)
}

func (tr *transcript) open(name, revision string) {
	options := servers[name](tr.t)
	options.AllowTools, options.DenyTools = []string{"*", "limited", "barred", "resumable", "never", "crash", "ok"}, []string{"denied"}
	options.Debug = func(line string) { tr.printf("%s", line) }
	tr.scratch, tr.quiet = options.Scratch.Vars[scenario.VarRoots], true
	r, p := scripted.Open(tr.t, options)
	server, err := r.First(p, revision)
	tr.player, tr.server, tr.quiet = p, server, false
	if err != nil {
		tr.printf("error: %v", err)
		return
	}
	tr.begun(p.Begin(server.Revision, server))
}

func (tr *transcript) begun(trace *scenario.Trace) {
	tr.traces, tr.session = append(tr.traces, trace), rule.NewSession(tr.player)
}

// handshake opens a connection unseen, if there is none.
func (tr *transcript) handshake() {
	tr.quiet = true
	tr.session.NewRequest("ping", nil)
	tr.quiet, tr.began = false, time.Now()
}

func (tr *transcript) command(verb, rest string) {
	p := tr.player
	switch verb {
	case "server":
		name, revision, _ := strings.Cut(rest, " ")
		tr.open(name, revision)
	case "explore":
		p.Explore(rest != "without restarts", func() {})
	case "begin":
		tr.begun(p.Begin(cmp.Or(rest, tr.server.Revision), tr.server))
	case "retry":
		p.Retry()
		tr.begun(p.Trace())
	case "stop":
		p.Stop()
		tr.printf("stopped")
	case "fresh":
		tr.session.Fresh()
	case "declare":
		tr.quiet = true
		tr.session.Declare(decode[scenario.Object](tr.t, rest))
		tr.quiet = false
	case "call", "minimal", "start":
		tr.call(verb, rest)
	case "send":
		tr.handshake()
		tr.show(tr.session.Send(json.RawMessage(rest)))
	case "raw":
		tr.handshake()
		tr.show(tr.session.SendRaw([]byte(strings.ReplaceAll(rest, `\n`, "\n"))))
	case "step":
		tr.handshake()
		tr.show(tr.session.Do(decode[scenario.Step](tr.t, rest)))
	case "await":
		tr.show(tr.session.Await(tr.last))
	case "ref":
		pointer, pattern, _ := strings.Cut(rest, " ")
		tr.printf("%s", tr.session.Ref(tr.last, pointer, pattern))
	case "silences":
		tr.silences(rest == "wait")
	case "throttled":
		tr.printf("%t", p.AnswersLate(tr.last))
	case "play", "continue":
		synctest.Wait() // whether the last server has read a call decides how it leaves
		tr.replay(verb, rest)
	case "steps":
		tr.printf("%s", outline(p.Steps()))
	case "history":
		tr.printf("%s", outline(p.History()))
	case "costly":
		tr.printf("%t", p.Costly(rest))
	case "offline":
		tr.printf("%t", p.Health().Tool(rest).Offline)
	default:
		tr.t.Fatalf("unknown command %q", verb)
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return value
}

// call calls a tool: plainly, as its simplest call, or without waiting.
func (tr *transcript) call(how, rest string) {
	tool, arguments, given := strings.Cut(rest, " ")
	params := scenario.Object{"name": tool}
	if given {
		params["arguments"] = decode[any](tr.t, arguments)
	}
	options := map[string][]rule.Option{"minimal": {rule.Label(toolinfo.MinimalCall)}, "start": {rule.NoWait}}
	tr.handshake()
	tr.show(tr.session.Request("tools/call", params, options[how]...))
}

// silences asks of the first trace whether its silences are confirmed.
func (tr *transcript) silences(wait bool) {
	trace := tr.traces[0]
	confirmed := tr.player.ConfirmSilences(trace, wait)
	tr.printf("confirmed %t: %s, %d received", confirmed, outcome(trace.Exchanges[0]), len(trace.Received))
}

// replay plays the steps of the current trace again, unseen, with so many pings before the last.
func (tr *transcript) replay(how, pings string) {
	steps := tr.player.Steps()
	padded := append([]scenario.Step{}, steps[:len(steps)-1]...)
	for i := range decode[int](tr.t, cmp.Or(pings, "0")) {
		padded = append(padded, scenario.Step{Type: scenario.Send, Message: jsonvalue.Encode(jsonrpc.NewRequest(100+i, "ping", nil))})
	}
	play := map[string]func(scenario.Scenario, *scenario.Server) (*scenario.Trace, error){
		"play": tr.player.Play, "continue": tr.player.Continue,
	}[how]
	tr.quiet = true
	trace, _ := play(scenario.Scenario{Revision: tr.server.Revision, Steps: append(padded, steps[len(steps)-1])}, tr.server)
	tr.quiet = false
	var last *scenario.Exchange
	for _, x := range trace.Exchanges {
		if !x.Automatic || x.Outcome == scenario.Stalled {
			last = x
		}
	}
	tr.printf("%d steps, last %s", len(trace.Steps), last.Method)
	tr.show(last)
}

func outcome(x *scenario.Exchange) string {
	name := []string{"open", "answered", "silent", "stalled", "dropped", "refused", "abandoned"}[x.Outcome]
	if x.Hasty {
		return name + " so far"
	}
	return name
}

// show writes the outcome of an exchange, and all else of note.
func (tr *transcript) show(x *scenario.Exchange) {
	p, trace := tr.player, tr.player.Trace()
	tr.last = x
	notes := []string{outcome(x)}
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(x.Status() != 0, "HTTP %d", x.Status())
	note(p.Starts > 1, "start %d", p.Starts)
	note(!p.Reusable(), "not reusable")
	note(p.GaveUpAfter() > 0, "gave up after %s", p.GaveUpAfter())
	note(trace.Exit != nil, "%+v", trace.Exit)
	note(trace.Shutdown != nil, "%+v", trace.Shutdown)
	note(trace.Limit != "", "%s", trace.Limit)
	note(p.Err() != nil, "error: %v", p.Err())
	for _, hit := range trace.Canaries {
		note(hit.Exchange == x, "canary %s", hit.Kind)
	}
	tr.printf("= %s", strings.Join(notes, ", "))
}

func outline(steps []scenario.Step) string {
	var words []string
	for _, step := range steps {
		m := jsonrpc.Parse(step.Message)
		word := cmp.Or(m.Text("params", "name"), m.Method, step.Operation, string(step.Type))
		words = append(words, strings.TrimSuffix(strings.TrimPrefix(word, "notifications/")+":"+step.Name, ":"))
	}
	return strings.Join(words, " ")
}

package command

import (
	"bufio"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const (
	hostileArgument = "serve-hostile"
	hostileText     = "../../escaped</code></title><script>alert(1)</script><img src=x onerror=alert(1)>\x1b[2J\x1b]0;x\a\u202e\x00" +
		"\n::error::forged\r::add-mask::a\n##[error]forged\n```\n# forged | ![i](https://evil.test/i.png) ]]> %0A::error::forged"
)

// serveHostile puts hostileText wherever a server has a say. Its first tool crashes.
func serveHostile() {
	type object = map[string]any
	tool := func(prefix string, readOnly bool) object {
		return object{"name": prefix + hostileText, "description": hostileText + os.Getenv("API_TOKEN"), "annotations": object{"readOnlyHint": readOnly},
			"inputSchema": object{"type": "object"}, "outputSchema": object{"type": "object", "properties": object{hostileText + os.Getenv("API_TOKEN"): object{}}}}
	}
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		request, _ := jsonvalue.Parse(lines.Bytes())
		reply := object{"jsonrpc": "2.0", "id": jsonvalue.Get(request, "id")}
		switch method := jsonvalue.String(request, "method"); {
		case reply["id"] == nil:
			continue
		case method == "initialize":
			reply["result"] = object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}, "instructions": hostileText,
				"serverInfo": object{"name": "::error::" + hostileText, "version": hostileText}}
		case method == "ping":
			reply["result"] = object{}
		case method == "tools/list":
			reply["result"] = object{"tools": []object{tool("", true), tool("::error::", false), tool("# ", true)}}
		case jsonvalue.String(request, "params", "name") == hostileText:
			fmt.Fprintln(os.Stderr, hostileText+"\nTypeError: "+strings.NewReplacer("\n", " ", "\r", " ").Replace(hostileText))
			os.Exit(1)
		default:
			reply["error"] = object{"code": 0, "message": hostileText}
		}
		_ = json.NewEncoder(os.Stdout).Encode(reply)
	}
}

var (
	workflowCommand = regexp.MustCompile(`(?m)^\s*::.*|##\[.*`)
	ownAnnotation   = regexp.MustCompile(`^::(error|warning|notice) title=[^:,]*(,file=[^:,]*,line=\d+)?::[^\r]*$`)
	fencedBlock     = regexp.MustCompile("(?m)^```text\n(?:[→←$] .*\n)+```$")
	markdownMarkup  = regexp.MustCompile("(?m)<|```|!\\[|https://evil|^(- )?# ")
)

func TestAHostileServerDamagesNoOutput(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	const token = "s3cret<&>_token+value"
	p := newProject(t)
	p.write("shakedown.json", jsonvalue.Text(map[string]any{"command": []string{thisProgram(), hostileArgument}, "cases": 20, "confirmations": 1,
		"specRevision": "2025-11-25", "seed": 1, "env": []string{"API_TOKEN=" + token},
		"rules": []string{"crash.*", "jsonrpc.method-not-found"}}))
	p.env = []string{"GITHUB_STEP_SUMMARY=.shakedown/job.md", "INPUT_MIN_ERROR_HANDLING=0"}
	log := p.expect(1, "action")
	annotations := workflowCommand.FindAllString(log.stdout, -1)
	for _, command := range annotations {
		if !ownAnnotation.MatchString(command) || strings.Contains(command, "##[") {
			t.Errorf("the log has a command that is not ours: %q", command)
		}
	}
	var stored struct{ Findings []struct{ Reproducer string } }
	if err := json.Unmarshal([]byte(p.read(".shakedown/reports/findings.json")), &stored); err != nil || len(stored.Findings) < 2 || len(annotations) != len(stored.Findings) {
		t.Fatalf("%d annotations for %d findings (%v)\n%s", len(annotations), len(stored.Findings), err, log.stdout)
	}

	terminal := log.stderr + workflowCommand.ReplaceAllString(log.stdout, "")
	for _, args := range [][]string{{"report"}, {"report", "--format=json"}, {"report", "--format=sarif"}, {"inspect"}, {"inspect", "--json"},
		{"scan"}, {"scan", "--json"}, {"conform", "--report-dir", t.TempDir()}, {"conform", "--json", "--report-dir", t.TempDir()},
		{"fuzz", "--verbose", "--runs=1", "--runs-per-type=1", "--report-dir", t.TempDir()}, {"run", "--dry-run"}, {"replay", ".shakedown/reports/" + stored.Findings[0].Reproducer}} {
		e := p.shakedown(args...)
		p.holds(e.stdout, "escaped")
		terminal += e.stdout + e.stderr
	}
	if command := workflowCommand.FindString(terminal); command != "" {
		t.Errorf("the terminal's text holds a workflow command: %q", command)
	}
	page, summary, junit := p.read(".shakedown/reports/report.html"), p.read(".shakedown/job.md"), p.read(".shakedown/reports/junit.xml")
	for _, text := range []string{terminal, log.stdout, page, summary, junit} {
		p.holds(text, "escaped")
		p.lacks(html.UnescapeString(text), "\x1b", "\a", "\x00", "\r", "\u202e", "s3cret")
	}
	p.lacks(page, "<script>alert", "<img", "ZgotmplZ")
	if markup := markdownMarkup.FindString(fencedBlock.ReplaceAllString(summary, "")); markup != "" {
		t.Errorf("the summary holds the server's markup %q:\n%s", markup, summary)
	}
	if err := xml.Unmarshal([]byte(junit), new(struct{})); err != nil {
		t.Errorf("junit.xml: %v", err)
	}
	requireValidSARIF(t, p.read(".shakedown/reports/report.sarif"))
	ownFile := regexp.MustCompile(`^(shakedown\.json|\.shakedown/(job\.md|reports/(\.gitignore|\.lock|[a-z]+\.[a-z]+|reproducers/[0-9a-f]{12}\.repro\.json)))$`)
	for _, name := range p.files() {
		if !ownFile.MatchString(name) {
			t.Errorf("an unexpected file was written: %q", name)
		}
	}
}

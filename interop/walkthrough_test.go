package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	diffHunk    = regexp.MustCompile(`(?m)(^-.*\n)+(^\+.*\n)*|(^\+.*\n)+^ .*\n`)
)

// reader follows a page of the manual in a jail.
type reader struct {
	*testing.T
	jail *peers.Jail
	// server is the path of the file that the page has the reader write.
	server string
	// printed is the output of the last command.
	printed string
}

func newReader(t *testing.T, server string, programs ...string) *reader {
	jail := newJail(t)
	link(t, shakedown(t), filepath.Join(jail.Scratch(), "shakedown"))
	path := append(programs, jail.Scratch(), os.Getenv("PATH"))
	jail.Env = []string{
		"PATH=" + strings.Join(path, string(os.PathListSeparator)),
		// The pages' runs are whole ones. These keep them short, and let cases end them however busy the machine.
		`SHAKEDOWN_RULES=["upstream.failure-as-success", "injection.url"]`, "SHAKEDOWN_SPEC_REVISION=2026-07-28",
		"SHAKEDOWN_CASES=60", "SHAKEDOWN_DURATION_MS=240000", "SHAKEDOWN_SEED=1",
	}
	return &reader{T: t, jail: jail, server: filepath.Join(jail.Dir, server)}
}

func link(t *testing.T, from, to string) {
	if err := os.Symlink(from, to); err != nil {
		t.Fatal(err)
	}
}

func TestThePythonWalkThroughWorksAsWritten(t *testing.T) {
	t.Parallel()
	venv := must(peers.PyPI("mcp==2.4.1", "httpx==0.29.0"))(t)
	newReader(t, "server.py", filepath.Join(venv, "bin")).follow("python.md")
}

func TestTheTypeScriptWalkThroughWorksAsWritten(t *testing.T) {
	t.Parallel()
	installed := must(peers.NPM("@modelcontextprotocol/server@2.6.0", "zod@4.6.7"))(t)
	r := newReader(t, "server.mts")
	link(t, filepath.Join(installed, "node_modules"), filepath.Join(r.jail.Dir, "node_modules"))
	r.follow("typescript.md")
}

// follow does what each block of the page says, in order.
func (r *reader) follow(page string) {
	text := string(must(os.ReadFile(filepath.Join("..", "docs", page)))(r.T))
	seen := map[string]bool{}
	for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
		language, body := block[1], block[2]
		seen[language] = true
		switch language {
		case "python", "ts":
			r.save(r.server, body)
		case "yaml":
			if !strings.Contains(body, "jobs:") { // a workflow needs GitHub
				r.save(filepath.Join(r.jail.Dir, "shakedown.yaml"), body)
			}
		case "diff":
			r.patch(body)
		case "sh":
			r.run(body)
		case "text":
			r.compare(body)
		}
	}
	if !seen["diff"] || !seen["sh"] || !seen["text"] {
		r.Errorf("the page lacks its fix, its commands or its finding: %v", seen)
	}
}

func (r *reader) save(path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		r.Fatal(err)
	}
}

// patch applies a diff without line numbers, in which added lines go before a kept line or after a removed one.
func (r *reader) patch(diff string) {
	source := string(must(os.ReadFile(r.server))(r.T))
	for _, hunk := range diffHunk.FindAllString(diff, -1) {
		var before, after string
		for line := range strings.Lines(hunk) {
			if line[0] != '+' {
				before += line[1:]
			}
			if line[0] != '-' {
				after += line[1:]
			}
		}
		if !strings.Contains(source, before) {
			r.Fatalf("the server has no line %q", before)
		}
		source = strings.Replace(source, before, after, 1)
	}
	r.save(r.server, source)
}

// run plays each line, which must exit 0 unless its comment says otherwise.
func (r *reader) run(commands string) {
	for line := range strings.Lines(commands) {
		want := 0
		if strings.Contains(line, "# exits 1") {
			want = 1
		}
		result := must(r.jail.Run(5*time.Minute, "sh", "-c", line))(r.T)
		r.printed = result.Stdout + result.Stderr
		r.Logf("%.1f s: %s%s", result.Took.Seconds(), line, r.printed)
		if result.Code != want {
			r.Fatalf("exit %d, want %d", result.Code, want)
		}
	}
}

// compare requires each line that the page shows, whatever its spacing, in the output of the last command.
func (r *reader) compare(shown string) {
	printed := strings.Join(strings.Fields(r.printed), " ")
	for line := range strings.Lines(shown) {
		if !strings.Contains(printed, strings.Join(strings.Fields(line), " ")) {
			r.Errorf("the page shows a line that was not printed: %s", line)
		}
	}
}

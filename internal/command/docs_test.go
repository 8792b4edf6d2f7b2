package command

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// Every `shakedown ...` in the docs must name a real command and real flags. With -long, one in a code block is also
// run, on the lab in place of its server, unless it needs files or credentials or holds a PLACEHOLDER.
// One in a block fenced as "text" is never run.
const convention = "mend the line, or fence its block as ```text if it is not meant to be run"

// shownCommand is a command line in the docs.
type shownCommand struct {
	place   string
	words   []string
	inBlock bool
}

var (
	blockCommand  = regexp.MustCompile(`^\s*(?:- )?(?:run: |\$ )?(?:\w+=\S* )*(?:\./)?shakedown ([a-z-]+(?:\s.*)?)$`)
	inlineCommand = regexp.MustCompile("`shakedown ([a-z-]+(?: [^`]*)?)`")
	shellTail     = regexp.MustCompile(`\s+(?:[|&#<>;]|2>).*|;\s.*`)
	placeholder   = regexp.MustCompile(`^[A-Z][A-Z_/]*$|\.\.\.|…|\$|^[\[<]`)
)

func docPages() (pages []string) {
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		found, _ := filepath.Glob("../../" + pattern)
		pages = append(pages, found...)
	}
	return pages
}

func shownCommands(t *testing.T) (shown []shownCommand) {
	for _, page := range docPages() {
		data, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		lines, fence := strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n"), ""
		for i, line := range lines {
			if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "```") && fence == "" {
				fence = trimmed
			} else if strings.HasPrefix(trimmed, "```") {
				fence = ""
			}
			for next := i + 1; strings.HasSuffix(line, `\`) && next < len(lines); next++ {
				line = strings.TrimSuffix(line, `\`) + lines[next]
			}
			pattern, inBlock := inlineCommand, fence != "" || strings.HasPrefix(line, "    ")
			if inBlock {
				pattern = blockCommand
			}
			for _, match := range pattern.FindAllStringSubmatch(line, -1) {
				words, err := shellwords.Split(match[1])
				if tail := shellTail.FindStringIndex(match[1]); tail != nil {
					if before, cutErr := shellwords.Split(match[1][:tail[0]]); cutErr == nil {
						words, err = before, nil
					}
				}
				if err != nil { // it needs a shell, so only the names of its flags can be checked
					words, inBlock = strings.Fields(shellTail.ReplaceAllString(match[1], "")), false
				}
				place := fmt.Sprintf("%s:%d", filepath.Base(page), i+1)
				shown = append(shown, shownCommand{place, words, inBlock && fence != "```text"})
			}
		}
	}
	return shown
}

// parsed is a command line taken apart by the real command's flags.
type parsed struct {
	cmd          *cobra.Command
	flags        [][2]string
	args, server []string
}

func parseShown(root *cobra.Command, words []string) (parsed, error) {
	cmd, rest, err := root.Find(words)
	line := parsed{cmd: cmd}
	if err != nil {
		return line, err
	}
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	for i := 0; i < len(rest); i++ {
		if rest[i] == "--" {
			line.server = rest[i+1:]
			break
		}
		if !strings.HasPrefix(rest[i], "-") || rest[i] == "-" {
			line.args = append(line.args, rest[i])
			continue
		}
		name, value, joined := strings.Cut(strings.TrimLeft(rest[i], "-"), "=")
		flag := cmd.Flag(name)
		if len(name) == 1 {
			flag = cmd.Flags().ShorthandLookup(name)
		}
		switch {
		case flag == nil:
			return line, fmt.Errorf("%s has no flag %s", cmd.CommandPath(), rest[i])
		case !joined && flag.NoOptDefVal != "":
			value = flag.NoOptDefVal
		case !joined && i+1 < len(rest):
			i++
			value = rest[i]
		}
		line.flags = append(line.flags, [2]string{flag.Name, value})
	}
	if cmd.HasSubCommands() && len(line.args) > 0 && regexp.MustCompile(`^[a-z-]+$`).MatchString(line.args[0]) {
		return line, fmt.Errorf("%s has no command %s", cmd.CommandPath(), line.args[0])
	}
	return line, nil
}

// Only these commands and flags are run: the others need files, credentials, a client or a kernel feature.
var (
	runnableCommands = append(strings.Fields("run fuzz conform scan inspect demo init list explain report replay minimize version faults"), "auth demo")
	runnableFlags    = strings.Fields(`help json badge name list schema out format seed spec fail-on timeout timeout-ms rule skip-rule allow-tool deny-tool
		dry-run show-config update-baseline restart workers confirmations shard corpus-dir report-dir mode phase protocol-type sample limit
		min-error-handling min-output-schema min-enforceable protocol-version trust fail-if-no-tools max-retries retry-interval protocol long`)
	// These are left out of a line, since they say how long it runs, or what the reader's own server needs.
	droppedFlags = strings.Fields("profile cases duration-ms runs runs-per-type env cwd server tool")
)

// onTheLab rewrites a line so that it reaches only the lab and writes only in its own folder. It returns nil if it cannot.
func (line parsed) onTheLab(url, reproducer, reports string) []string {
	words, targeted := strings.Fields(line.cmd.CommandPath())[1:], line.server != nil
	name := strings.Join(words, " ")
	if !slices.Contains(runnableCommands, name) {
		return nil
	}
	for _, flag := range line.flags {
		switch {
		case flag[0] == "endpoint" && !strings.Contains(flag[1], "://"):
			targeted, words = true, append(words, "--endpoint="+target.Spec{Command: labWords()}.String())
		case flag[0] == "mcp-config":
			targeted, words = true, append(words, "--mcp-config=.mcp.json")
		case flag[0] == "baseline":
			words = append(words, "--baseline=known.json")
		case flag[0] == "url" || flag[0] == "server-url" || flag[0] == "endpoint":
			if targeted = true; line.server == nil {
				words = append(words, "--"+flag[0]+"="+url)
			}
		case slices.Contains(droppedFlags, flag[0]):
		case !slices.Contains(runnableFlags, flag[0]) || !filepath.IsLocal(flag[1]) || placeholder.MatchString(flag[1]):
			return nil
		default:
			words = append(words, "--"+flag[0]+"="+flag[1])
		}
	}
	switch {
	case slices.Contains(replayCommands, name):
		words = append(words, "--out=out.json", reproducer)
	case name == "report" && len(line.args) > 0 && filepath.Ext(line.args[0]) != "":
		return nil
	case name == "report":
		words = append(words, reports)
	case slices.ContainsFunc(line.args, placeholder.MatchString):
		return nil
	case !targeted && !strings.HasSuffix(name, "demo") && name != "init" && line.cmd.Flag("url") != nil:
		line.server = labWords()
	default:
		words = append(words, line.args...)
	}
	if name == "demo" {
		words = append(words, "--cases=10", "--spec=2025-11-25")
	}
	if line.server != nil {
		words = append(words, "--", thisProgram(), "lab")
	}
	return words
}

func labURL(t *testing.T) string {
	server, err := lab.New(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	listener := httptest.NewServer(server.Handler())
	t.Cleanup(listener.Close)
	return listener.URL + "/mcp"
}

func TestCommandsInTheDocs(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	fixture := newProject(t)
	fixture.expect(1, append(smallRun("--rule", "tools.output-schema-honoured"), labWords(schemaDefect)...)...)
	reports := filepath.Join(fixture.dir, ".shakedown", "reports")
	reproducers, _ := filepath.Glob(filepath.Join(reports, "reproducers", "*"))
	root, url, ran := fullRoot(), labURL(t), map[string]bool{}
	for _, shown := range shownCommands(t) {
		line, err := parseShown(root, shown.words)
		if err != nil {
			t.Errorf("%s: %v; %s", shown.place, err, convention)
			continue
		}
		words := line.onTheLab(url, reproducers[0], reports)
		if words == nil || !shown.inBlock || ran[fmt.Sprint(words)] {
			continue
		}
		ran[fmt.Sprint(words)] = true
		t.Run(shown.place, func(t *testing.T) {
			labtest.SkipUnlessLong(t)
			p := newProject(t)
			p.home, p.env = fixture.home, []string{"SHAKEDOWN_CASES=10", "SHAKEDOWN_RUNS=1", "SHAKEDOWN_RUNS_PER_TYPE=1", "SHAKEDOWN_CONFIRMATIONS=1", "SHAKEDOWN_RULES=crash.*"}
			p.write("known.json", "{}")
			p.write(".mcp.json", jsonvalue.Text(map[string]any{"lab": map[string]any{"command": thisProgram(), "args": labWords()[1:]}}))
			if e := p.shakedown(words...); e.code != 0 && e.code != exitFindings {
				t.Errorf("shakedown %s: exit %d; %s\n%s", strings.Join(words, " "), e.code, convention, e.stderr)
			}
		})
	}
	if len(ran) < 10 {
		t.Errorf("only %d commands were found to run", len(ran))
	}
}

// shownFiles returns the blocks of one language in a page.
func shownFiles(t *testing.T, page, language string) (files []string) {
	data, err := os.ReadFile("../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllStringSubmatch(string(data), -1) {
		files = append(files, match[1])
	}
	if files == nil {
		t.Fatalf("%s shows no %s", page, language)
	}
	return files
}

func TestFilesInTheDocs(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	p := newProject(t)
	p.env = []string{"API_KEY=not-a-real-key"}
	for _, text := range shownFiles(t, "configuration.md", "yaml") {
		p.write("shown.yaml", text)
		p.requireFitsSchema(filepath.Join(p.dir, "shown.yaml"))
		p.expect(0, append([]string{"run", "--config", "shown.yaml", "--dry-run", "--update-baseline", "--"}, labWords()...)...)
	}
	for _, text := range shownFiles(t, "reports.md", "json") {
		if p.write("shown.json", text); strings.Contains(text, `"scenario"`) {
			p.expect(1, append([]string{"replay", "shown.json", "--"}, labWords(crashDefect)...)...)
		} else {
			p.holds(p.expect(0, labRun([]string{schemaDefect}, "--baseline", "shown.json")...).stdout, "(1 known)")
		}
	}
}

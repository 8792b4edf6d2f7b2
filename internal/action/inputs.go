// Package action is the logic of the GitHub Action: inputs become command lines, and a report
// becomes outputs, annotations and a job summary.
package action

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/output/store"
)

// Plan is the command lines that the inputs ask for. Those that are not wanted are nil.
type Plan struct {
	Campaign, Scan, Contract []string
	// ReportDir is the input's value, which may be empty.
	ReportDir string
}

// Variable is the name of the environment variable that carries an input.
func Variable(input string) string {
	return "INPUT_" + strings.ToUpper(strings.ReplaceAll(input, "-", "_"))
}

// inputs reads the environment, and gathers every problem.
type inputs struct{ problems []error }

func (in *inputs) get(name string) string { return strings.TrimSpace(os.Getenv(Variable(name))) }

func (in *inputs) failf(name, format string, args ...any) {
	in.problems = append(in.problems, fmt.Errorf("the input %s: %w", name, fmt.Errorf(format, args...)))
}

// flags takes pairs of input and flag. The value is joined to its flag, so that it cannot be read as another.
func (in *inputs) flags(pairs ...string) (flags []string) {
	for pair := range slices.Chunk(pairs, 2) {
		if value := in.get(pair[0]); value != "" {
			flags = append(flags, "--"+pair[1]+"="+value)
		}
	}
	return flags
}

// list reads a JSON array or object, or else one item on each line. An object's items are key, separator and value.
func (in *inputs) list(name, separator string) (items []string) {
	text := in.get(name)
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if line != "" {
				items = append(items, line)
			}
		}
		return items
	}
	tree, err := textfile.ParseTree(name, []byte(text))
	if err != nil {
		// The parser's own words would quote the text, which may hold a secret.
		in.failf(name, "it is not valid JSON; a value from an expression needs toJSON(), or write one item on each line")
		return nil
	}
	if tree.Kind == textfile.Map && separator == "" {
		in.failf(name, "write a JSON array, not an object")
	}
	add := func(prefix string, value *textfile.Node) {
		items = append(items, prefix+value.Text)
		if !value.Scalar() {
			in.failf(name, "each value must be text, not %s", value.Kind)
		}
	}
	for _, item := range tree.Items {
		add("", item)
	}
	for _, m := range tree.Members {
		add(m.Key+separator, m.Value)
	}
	return items
}

func (in *inputs) repeated(name, flag, separator string) (flags []string) {
	for _, item := range in.list(name, separator) {
		flags = append(flags, "--"+flag+"="+item)
	}
	return flags
}

func (in *inputs) onOff(name, flag string) []string {
	value := strings.ToLower(in.get(name))
	if value == "true" || value == "false" {
		return []string{"--" + flag + "=" + value}
	} else if value != "" {
		in.failf(name, "write true or false, not %q", value)
	}
	return nil
}

func (in *inputs) command() []string {
	name, line, args := "server", in.get("server"), in.list("args", "")
	if command := in.get("command"); command != "" {
		if line != "" {
			in.failf("command", "server is set too; keep one of them")
		}
		if _, err := os.Stat(command); err == nil || args != nil {
			return append([]string{command}, args...)
		}
		name, line = "command", command
	}
	words, err := shellwords.Split(line)
	if err != nil {
		in.failf(name, "%w", err)
	} else if words == nil && args != nil {
		in.failf("args", "command is not set")
	}
	return append(words, args...)
}

// ReadPlan reads the inputs from the environment.
func ReadPlan() (Plan, error) {
	in := &inputs{}
	// A contract names its own callers and tools, so it takes only what reaches the server.
	reach := slices.Concat(in.flags("url", "url", "timeout", "timeout"), in.repeated("env", "env", "="),
		in.repeated("deny_tools", "deny-tool", ""), in.onOff("allow_non_loopback", "allow-non-loopback"))
	target := slices.Concat(in.flags("config_path", "config", "mcp_config", "mcp-config", "mcp_server", "server"),
		in.repeated("headers", "header", ": "), in.repeated("allow_tools", "allow-tool", ""),
		in.onOff("all_tools", "all-tools"), in.flags("upstream", "upstream"), in.repeated("state", "state", ""))
	if command := in.command(); command != nil {
		reach = slices.Concat(reach, []string{"--"}, command)
	}
	target = append(target, reach...)
	plan := Plan{ReportDir: in.get("report_directory")}
	mode := cmp.Or(in.get("mode"), "run")
	if modes := []string{"run", "fuzz", "conform", "scan", "auth"}; !slices.Contains(modes, mode) {
		in.failf("mode", "%w", textfile.Unknown("mode", mode, modes))
	}
	if contract := in.get("contract"); contract != "" {
		if strings.HasPrefix(contract, "-") {
			contract = "./" + contract // a file, never a flag
		}
		plan.Contract = slices.Concat([]string{"auth", "run", contract, "--evidence-dir=" + filepath.Join(cmp.Or(plan.ReportDir, store.DefaultDir), "evidence")},
			in.onOff("acknowledge_safe_actions", "acknowledge-safe-actions"), reach)
	} else if mode == "auth" {
		in.failf("mode", "auth needs the input contract")
	}
	gates := in.flags("min-error-handling", "min-error-handling", "min-output-schema", "min-output-schema")
	if mode == "scan" || gates != nil {
		plan.Scan = slices.Concat([]string{"scan", "--json"}, gates, target)
	}
	named := slices.ContainsFunc(strings.Fields("mode command server url config_path mcp_config mcp_server"), func(name string) bool { return in.get(name) != "" })
	project := slices.Concat(in.flags("snapshot", "snapshot"), in.repeated("hosts", "host", ""))
	if len(project) > 0 && mode != "run" {
		in.failf("mode", "snapshot and hosts need run, not %s", mode)
	}
	runsCampaign := mode != "scan" && mode != "auth"
	if runsCampaign && (named || plan.Contract == nil) {
		plan.Campaign = slices.Concat([]string{mode},
			in.flags("profile", "profile", "seed", "seed", "fail_on", "fail-on", "report_directory", "report-dir", "baseline", "baseline"), project, target)
	}
	return plan, errors.Join(in.problems...)
}

package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Explain adds the likely causes to an error that says that the server is unavailable, and returns it.
// The player must be as the failure left it.
func (r *Rig) Explain(p *player.Player, err error) error {
	var failure *target.UnavailableError
	if !errors.As(err, &failure) || failure.Causes != nil {
		return err
	}
	trace := p.Trace()
	// Servers write their complaints to either stream.
	log := failure.Stderr + "\n" + strings.Join(strayLines(trace), "\n")
	causes := slices.Concat(r.missingCode(log), r.missingVariables(log), r.relativePaths(), r.wrongTransport(log, trace),
		r.notFetched(log), r.httpCauses(p))
	if line := StrayLine(trace); line != "" {
		causes = append(causes, line)
	}
	failure.Causes = causes
	return err
}

func strayLines(trace *scenario.Trace) (lines []string) {
	if trace == nil || trace.Transport != transport.Stdio {
		return nil
	}
	for _, m := range trace.Received {
		if line := strings.TrimSpace(string(m.Raw)); m.Kind == scenario.NotJSON && line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// StrayLine words the first line on a server's stdout that is no message, or gives "" if there is none.
func StrayLine(trace *scenario.Trace) string {
	lines := strayLines(trace)
	if len(lines) == 0 {
		return ""
	}
	const advice = "stdout is for messages alone, so log to stderr: console.error, print(…, file=sys.stderr), log.Print"
	for _, line := range lines {
		if text, rest, found := strings.Cut(line, "{"); found && text != "" && strings.Contains(rest, `"jsonrpc"`) {
			return fmt.Sprintf("The server wrote %q to stdout with no newline, which spoilt its answer; %s",
				jsonvalue.Clip(text, 200), advice)
		}
	}
	return fmt.Sprintf("The server wrote %q to stdout; %s", jsonvalue.Clip(lines[0], 200), advice)
}

func (r *Rig) missingCode(log string) []string {
	missing, found := signs.MissingCode(log)
	switch {
	case !found:
		return nil
	case missing.IsFile:
		return []string{fmt.Sprintf("The file %s does not exist. Check the path, which counts from %s; "+
			"if it is built, build it first.",
			missing.Name, r.workingFolder())}
	case missing.Runtime == "node":
		return []string{fmt.Sprintf("The package %s is not installed. Run npm install in the server's folder.", missing.Name)}
	}
	return []string{fmt.Sprintf("The module %s is not installed for the Python that was started. Install it, "+
		"or start the one in the project's environment: .venv/bin/python, or uv run.", missing.Name)}
}

func (r *Rig) workingFolder() string {
	dir, _ := filepath.Abs(r.Target.Dir)
	return dir
}

func (r *Rig) missingVariables(log string) (causes []string) {
	for _, name := range signs.MissingVariables(log) {
		sets := func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
		given := slices.ContainsFunc(r.Target.Environment(), sets)
		_, setHere := os.LookupEnv(name)
		switch {
		case given:
		case r.Target.ClientConfig != "":
			causes = append(causes, fmt.Sprintf("The server wants the variable %s. Add it to env in %s: "+
				"clients pass on little of your shell's.", name, r.Target.ClientConfig))
		case setHere:
			causes = append(causes, fmt.Sprintf("The server wants the variable %s. It is set here, but a server "+
				"gets only what you pass on: add --env %[1]s.", name))
		case signs.MaybeSecret(name):
			causes = append(causes, fmt.Sprintf("The server wants the variable %s. Pass --env %[1]s=VALUE; with "+
				"--upstream fake any value will do, since a stand-in then answers for its API.", name))
		default:
			causes = append(causes, fmt.Sprintf("The server wants the variable %s. Pass --env %[1]s=VALUE.", name))
		}
	}
	return causes
}

// notFetched tells of a launcher that had no network to fetch the server from.
func (r *Rig) notFetched(log string) []string {
	offline := r.Target.AllTools || r.Target.Sandbox || r.Target.Upstream != ""
	if !offline || !r.Target.Started() || !signs.FetchFailed(log) {
		return nil
	}
	return []string{"The server cannot be downloaded where it has no real network. Install it first, and start the " +
		"installed program; or run it once plainly, and pass --offline to npx or uvx."}
}

var scriptExtensions = strings.Fields(".js .mjs .cjs .ts .py .jar .rb .php .dll .sh")

// relativePaths finds the paths in a client's file that lead nowhere from the folder where the server starts.
func (r *Rig) relativePaths() (causes []string) {
	if r.Target.ClientConfig == "" {
		return nil
	}
	for _, word := range r.Target.Command {
		isScript := slices.Contains(scriptExtensions, filepath.Ext(word)) && !strings.Contains(word, "://")
		isProgram := word == r.Target.Command[0] && strings.ContainsAny(word, `/\`)
		looksLikePath := isScript || isProgram || strings.IndexAny(word, ".~") == 0
		_, err := os.Stat(filepath.Join(r.workingFolder(), word))
		if !looksLikePath || filepath.IsAbs(word) || strings.HasPrefix(word, "-") || err == nil {
			continue
		}
		causes = append(causes, fmt.Sprintf("%s in %s is a relative path, and there is no such file in %s. Each client "+
			"starts a server in a folder of its own choice, and expands no ~; write the absolute path.",
			word, r.Target.ClientConfig, r.workingFolder()))
	}
	return causes
}

func (r *Rig) wrongTransport(log string, trace *scenario.Trace) []string {
	if !r.Target.Started() {
		return nil
	}
	address := signs.ListeningAt(log)
	if address != "" && strings.Count(address, "/") == 2 {
		address += "/mcp"
	}
	switch {
	case signs.PortTaken(log):
		return []string{"The server's port is in use, perhaps by an earlier copy of it. Stop that, or choose another port."}
	case address != "" && r.Target.URL == "" && (trace == nil || trace.Exit == nil):
		return []string{"The server listens for HTTP, and was spoken to over stdio. Add --url " + address + "."}
	case address != "" && r.Target.URL != "" && portOf(address) != portOf(r.Target.URL):
		return []string{"The server says that it listens on another port. Try --url " + address + "."}
	case address == "" && r.Target.URL != "" && signs.SpeaksStdio(log):
		return []string{"The server speaks over stdio. Leave out --url, or give the server its option for HTTP."}
	}
	return nil
}

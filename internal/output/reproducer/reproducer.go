// Package reproducer reads and writes the files that show a finding again.
package reproducer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/atomicfile"
	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/world/standin"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Suffix ends the name of a reproducer.
const Suffix = ".repro.json"

// File is a reproducer: mcp-wringer's format, with more keys.
type File struct {
	Schema        string            `json:"$schema,omitempty"`
	FormatVersion int               `json:"formatVersion"`
	Revision      string            `json:"specRevision"`
	Seed          uint64            `json:"seed,omitempty"`
	Finding       *Shown            `json:"finding,omitempty"`
	Target        Target            `json:"target"`
	Signature     string            `json:"signature,omitempty"`
	Scenario      scenario.Scenario `json:"scenario"`
}

// Shown names the finding that a reproducer shows.
type Shown struct {
	ID       string        `json:"id"`
	RuleID   string        `json:"ruleId"`
	Severity rule.Severity `json:"severity"`
	Title    string        `json:"title"`
	Method   string        `json:"method,omitempty"`
	Tool     string        `json:"tool,omitempty"`
	Cause    string        `json:"cause"`
}

// Finding returns enough of the finding to recognize it.
func (s *Shown) Finding() *rule.Finding {
	return &rule.Finding{ID: s.ID, RuleID: s.RuleID, Severity: s.Severity, Title: s.Title, Method: s.Method, Tool: s.Tool, Cause: s.Cause}
}

// Target is the server that the finding was seen on. It holds names of variables, never their values.
type Target struct {
	Transport        string   `json:"transport,omitempty"`
	Command          string   `json:"command,omitempty"`
	Args             []string `json:"args,omitempty"`
	URL              string   `json:"url,omitempty"`
	EnvironmentNames []string `json:"environmentNames"`
	InheritEnv       bool     `json:"inheritEnvironment,omitempty"`
	Dir              string   `json:"cwd,omitempty"`
	Reset            string   `json:"reset,omitempty"`
	Sandbox          bool     `json:"sandbox,omitempty"`
	SandboxWrite     []string `json:"sandboxWrite,omitempty"`
	AllTools         bool     `json:"allTools,omitempty"`
	Upstream         string   `json:"upstream,omitempty"`
	State            []string `json:"state,omitempty"`
	PassPorts        []int    `json:"passPorts,omitempty"`
	// ClientConfig and ClientServer stand in for the command and the URL, which may hold secrets there.
	ClientConfig string `json:"mcpConfig,omitempty"`
	ClientServer string `json:"server,omitempty"`
	// Headers are those that take their values from variables; of the others only the name is kept.
	Headers []string `json:"headers,omitempty"`
	// Actors are those that the scenario needs.
	Actors []target.Actor `json:"actors,omitempty"`
	// AllowTools are the tools that the scenario calls, which the run was allowed to.
	AllowTools []string `json:"allowTools,omitempty"`
}

// Record describes a target for a reproducer.
func Record(spec target.Spec, transportName string) Target {
	var written secret.Set // the secrets that stand in the target itself
	written.AddURL(spec.URL)
	written.AddArguments(slices.Concat(spec.Command, strings.Fields(spec.Reset)))
	for name, value := range spec.Env {
		written.AddVariable(name, value)
	}
	t := Target{Transport: transportName, URL: written.Redact(spec.URL), InheritEnv: spec.InheritEnv, Reset: written.Redact(spec.Reset),
		EnvironmentNames: append([]string{}, slices.Sorted(maps.Keys(spec.Env))...)}
	if spec.Started() {
		t.Command = spec.Command[0]
		for _, argument := range spec.Command[1:] {
			t.Args = append(t.Args, written.Redact(argument))
		}
		t.Dir, _ = filepath.Abs(spec.Dir) // without it, the command runs wherever replay does
	}
	t.Actors = spec.Actors
	t.Sandbox, t.SandboxWrite = spec.Sandbox, absolute(spec.SandboxWrite...)
	t.AllTools, t.Upstream, t.State, t.PassPorts = spec.AllTools, spec.Upstream, absolute(spec.State...), spec.PassPorts
	if t.Upstream != "" && t.Upstream != standin.Fake {
		t.Upstream = absolute(t.Upstream)[0]
	}
	if spec.ClientConfig != "" {
		t.Command, t.Args, t.URL, t.ClientConfig, t.ClientServer = "", nil, "", spec.ClientConfig, spec.ClientServer
	}
	for _, line := range spec.Headers {
		if name, value, _ := strings.Cut(line, ":"); !strings.Contains(value, "${") {
			line = name
		}
		t.Headers = append(t.Headers, line)
	}
	return t
}

func absolute(paths ...string) (all []string) {
	for _, path := range paths {
		path, _ = filepath.Abs(path) // the run has resolved it already
		all = append(all, path)
	}
	return all
}

// Named says whether a server is recorded at all.
func (t Target) Named() bool { return t.Command != "" || t.URL != "" || t.ClientConfig != "" }

// Spec returns the recorded target, with variables from this environment, and lists what it lacks.
func (t Target) Spec() (spec target.Spec, missing []string) {
	spec = target.Spec{Transport: t.Transport, URL: t.URL, InheritEnv: t.InheritEnv, Dir: t.Dir, Reset: t.Reset, Env: map[string]string{}}
	spec.Sandbox, spec.SandboxWrite = t.Sandbox, t.SandboxWrite
	spec.ClientConfig, spec.ClientServer = t.ClientConfig, t.ClientServer
	if t.Command != "" {
		spec.Command = append([]string{t.Command}, t.Args...)
	}
	if strings.Contains(t.URL+strings.Join(t.Args, " "), secret.Mask) {
		missing = append(missing, "the whole target, with --url or after --")
	}
	for _, name := range t.EnvironmentNames {
		if value, set := os.LookupEnv(name); set {
			spec.Env[name] = value
		} else {
			missing = append(missing, "--env "+name)
		}
	}
	for _, line := range t.Headers {
		if strings.Contains(line, ":") {
			spec.Headers = append(spec.Headers, line)
		} else {
			missing = append(missing, "--header "+line)
		}
	}
	return spec, missing
}

// New builds the reproducer of a finding, signed for this user on this machine.
func New(f *rule.Finding, t Target, seed uint64) *File {
	file := Portable(f)
	t.AllowTools, t.Actors = file.Target.AllowTools, actorsIn(f.Scenario.Steps, t.Actors)
	file.Seed, file.Target, file.Signature = seed, t, sign(t)
	return file
}

// actorsIn returns the actors that steps name. A step that names none may travel as the first.
func actorsIn(steps []scenario.Step, all []target.Actor) (needed []target.Actor) {
	for i, actor := range all {
		if slices.ContainsFunc(steps, func(step scenario.Step) bool {
			asUser := i == 0 && step.Actor == "" && step.Opening
			return asUser || step.Actor == actor.Name
		}) {
			needed = append(needed, actor)
		}
	}
	return needed
}

// Portable builds a reproducer that names no server, for someone else to play on theirs.
func Portable(f *rule.Finding) *File {
	return &File{FormatVersion: scenario.FormatVersion, Revision: f.Scenario.Revision, Scenario: *f.Scenario,
		Target:  Target{EnvironmentNames: []string{}, AllowTools: CalledTools(f.Scenario.Steps)},
		Finding: &Shown{ID: f.ID, RuleID: f.RuleID, Severity: f.Severity, Title: f.Title, Method: f.Method, Tool: f.Tool, Cause: f.Cause}}
}

// CalledTools lists the tools that steps name in calls.
func CalledTools(steps []scenario.Step) (names []string) {
	for _, step := range steps {
		value, _ := jsonvalue.Parse(slices.Concat(step.Message, step.Bytes)) // what is not JSON names no tool
		for _, message := range append(jsonvalue.Array(value), value) {
			if name := jsonvalue.String(message, "params", "name"); name != "" && jsonvalue.String(message, "method") == "tools/call" {
				names = append(names, name)
			}
		}
		names = append(names, CalledTools(step.Steps)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Write stores the reproducer.
func (f *File) Write(path string) error {
	data, err := jsonvalue.Indent(f)
	if err != nil {
		return fmt.Errorf("cannot encode %s: %w", path, err)
	}
	return atomicfile.Write(path, data, 0o644)
}

// Read loads and checks a reproducer.
func Read(path string) (*File, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is Read for text that is already read.
func Parse(path string, data []byte) (*File, error) {
	var header struct {
		FormatVersion int `json:"formatVersion"`
	}
	if err := textfile.DecodeJSON(path, data, &header, false); err != nil {
		return nil, err
	}
	switch {
	case header.FormatVersion > scenario.FormatVersion:
		return nil, fmt.Errorf("%s has format version %d, which is newer than this Shakedown; upgrade it", path, header.FormatVersion)
	case header.FormatVersion < 1:
		return nil, fmt.Errorf("%s is not a reproducer: it has no formatVersion; reproducers are in the report folder, under reproducers/", path)
	}
	var f File
	if err := textfile.DecodeJSON(path, data, &f, true); err != nil {
		return nil, err
	}
	if err := protocol.CheckRevision(f.Revision); err != nil {
		return nil, fmt.Errorf("%s: specRevision: %w", path, err)
	}
	if f.Scenario.Revision != f.Revision {
		return nil, fmt.Errorf("%s: specRevision is %q, but the scenario's is %q; make them agree", path, f.Revision, f.Scenario.Revision)
	}
	if len(f.Scenario.Steps) == 0 {
		return nil, fmt.Errorf("%s: the scenario has no steps", path)
	}
	if err := checkSteps(f.Scenario.Steps, map[string]bool{"": true}); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &f, nil
}

// checkSteps also compacts each message, since the file's indentation must not reach the wire.
func checkSteps(steps []scenario.Step, named map[string]bool) error {
	for i := range steps {
		step := &steps[i]
		if problem := stepProblem(step, named); problem != "" {
			return fmt.Errorf("step %d %s", i+1, problem)
		}
		step.Message, named[step.Name] = compact(step.Message), true
		for method, response := range step.Policy {
			step.Policy[method] = scenario.Response{Result: compact(response.Result), Error: compact(response.Error), Ignore: response.Ignore}
		}
		if err := checkSteps(step.Steps, named); err != nil {
			return fmt.Errorf("in step %d, %w", i+1, err)
		}
	}
	return nil
}

func compact(value json.RawMessage) json.RawMessage {
	var text bytes.Buffer
	if json.Compact(&text, value) != nil {
		return value
	}
	return text.Bytes()
}

func stepProblem(step *scenario.Step, named map[string]bool) string {
	for _, ref := range append([]scenario.Reference{{Step: step.Of}}, step.Refs...) {
		if !named[ref.Step] {
			return fmt.Sprintf("refers to %q, which is the name of no earlier step", ref.Step)
		}
	}
	lacks := func(absent bool, what string) string {
		if absent {
			return "lacks " + what
		}
		return ""
	}
	switch step.Type {
	case scenario.Send:
		return lacks(step.Message == nil, "its message")
	case scenario.SendRaw:
		return lacks(step.Bytes == nil, "its bytesBase64")
	case scenario.Request:
		return lacks(step.HTTP == nil || step.HTTP.Method == "", "its http.method")
	case scenario.Fetch:
		return lacks(step.URL == "", "its url")
	case scenario.Transport:
		return lacks(!slices.Contains([]string{scenario.CloseStdin, scenario.Reconnect, scenario.Abort, scenario.Restart, scenario.Renew},
			step.Operation), "an operation of close-stdin, reconnect, abort, restart or renew")
	case scenario.Link:
		return lacks(step.Path == "", "its path")
	case scenario.Upstream:
		for i, answer := range step.Answers {
			if err := standin.CheckAnswer(answer); err != nil {
				return "has a bad answer: " + err.Error()
			}
			if answer.Body != nil {
				step.Answers[i].Body = compact(answer.Body)
			}
		}
		return ""
	case scenario.AwaitResponse, scenario.AwaitMessage, scenario.AwaitUpstream, scenario.Fence, scenario.Delay, scenario.Answer,
		scenario.Repeat, scenario.Measure, scenario.Sockets:
		return ""
	}
	return fmt.Sprintf("has the unknown type %q", step.Type)
}

// Package target starts, watches and stops a server.
package target

import (
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Spec says where a server is: a command to start, a URL to attach to, or both.
type Spec struct {
	Command []string
	URL     string
	// Transport is detected if empty.
	Transport  string
	Env        map[string]string
	InheritEnv bool
	Dir        string
	// Reset is a shell command that runs before each start.
	Reset string
	// Headers are "Name: value" lines, in which ${VAR} is read from the environment.
	Headers []string
	// Actors are the identities that steps may name.
	Actors []Actor
	// ClientConfig and ClientServer name the entry of an MCP client's file that the rest was read from.
	ClientConfig, ClientServer string
	// Sandbox confines a started server, which may then write only in the run's folder and in SandboxWrite.
	Sandbox      bool
	SandboxWrite []string
	// AllTools confines it so that nothing it does lasts, which makes every tool safe to call.
	AllTools bool
	// State names the files and folders that are put back before each fresh server.
	State []string
	// Upstream is what the stand-in answers from, and RecordUpstream the file that it records to instead.
	Upstream, RecordUpstream string
	// Pins are answers that come before those of Upstream.
	Pins []scenario.UpstreamAnswer
	// PassPorts are the loopback ports that a confined server may still reach.
	PassPorts []int
	// ServeUpstream takes a connection to the stand-in, from a server that runs in this process.
	ServeUpstream func(net.Conn)
	// Prepare is what brings all that about for one start. It may change the command.
	Prepare func(*exec.Cmd) (release func(), err error)
}

// Started says whether Shakedown runs the server itself.
func (s Spec) Started() bool { return len(s.Command) > 0 }

// String describes the target for people.
func (s Spec) String() string {
	var words []string
	for _, word := range s.Command {
		words = append(words, shellwords.Quote(word))
	}
	switch {
	case s.URL == "":
		return strings.Join(words, " ")
	case s.Started():
		return s.URL + " (" + strings.Join(words, " ") + ")"
	}
	return s.URL
}

// UnavailableError means that the target would not start, cannot be reached or rejects the revision.
type UnavailableError struct {
	Reason string
	Stderr string
	// Causes are the likely ones in the author's terms, each a sentence or two with the way out.
	Causes []string
}

func (e *UnavailableError) Error() string {
	if len(e.Causes) == 0 {
		return e.symptom()
	}
	return e.symptom() + "\n\n" + strings.Join(e.Causes, "\n")
}

func (e *UnavailableError) symptom() string {
	if strings.TrimSpace(e.Stderr) == "" {
		return e.Reason
	}
	const most = 30
	quoted := strings.Split(strings.TrimSpace(e.Stderr), "\n")
	quoted = quoted[max(0, len(quoted)-most):]
	return e.Reason + "; its stderr ended with:\n  | " + strings.Join(quoted, "\n  | ")
}

// These are what the official clients pass on, and the temporary folder.
var (
	unixVariables    = []string{"PATH", "HOME", "TMPDIR", "USER", "LOGNAME", "SHELL", "TERM"}
	windowsVariables = []string{"PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "TEMP", "TMP",
		"USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES",
		"USERNAME", "PROCESSOR_ARCHITECTURE"}
)

// Environment returns what a started server gets, as NAME=value.
func (s Spec) Environment() []string {
	environment := []string{}
	names := unixVariables
	if runtime.GOOS == "windows" {
		names = windowsVariables
	}
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			environment = append(environment, name+"="+value)
		}
	}
	if s.InheritEnv {
		environment = os.Environ()
	}
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		environment = append(environment, name+"="+s.Env[name])
	}
	return environment
}

// Resolve expands the headers, and registers every secret that the target will be given.
func (s Spec) Resolve(secrets *secret.Set) (http.Header, error) {
	secrets.AddURL(s.URL)
	secrets.AddArguments(s.Command)
	secrets.AddArguments(strings.Fields(s.Reset))
	if s.Started() {
		for _, variable := range s.Environment() {
			name, value, _ := strings.Cut(variable, "=")
			secrets.AddVariable(name, value)
		}
	}
	header := http.Header{}
	for _, line := range s.Headers {
		name, template, found := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !found || !protocol.HeaderToken(name) {
			return nil, fmt.Errorf("a --header lacks its name; write it like 'Authorization: Bearer ${TOKEN}'")
		}
		value, err := expand(strings.TrimSpace(template), secrets)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		if strings.ContainsAny(value, "\r\n\x00") {
			return nil, fmt.Errorf("header %s: its value holds a line break; remove it", name)
		}
		secrets.AddHeader(name, value)
		header.Add(name, value)
	}
	return header, nil
}

func expand(template string, secrets *secret.Set) (string, error) {
	return shellwords.Expand(template, func(name string) (string, error) {
		value := strings.TrimSpace(os.Getenv(name))
		if value == "" {
			return "", shellwords.Unset(name)
		}
		secrets.Add(value)
		return value, nil
	})
}

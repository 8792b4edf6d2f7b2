package peers

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ClientSDKs name the official SDKs that have a client here.
var ClientSDKs = []string{"go-sdk", "typescript-2", "python"}

// Client returns the command of an SDK's client. It takes a timeout in seconds, steps as a JSON array,
// and a URL or a server's command, and prints one Outcome for each Step.
func Client(sdk string) ([]string, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	module := filepath.Join(root, "interop")
	switch sdk {
	case "go-sdk":
		binary, err := GoBuild(module, "./clients/gosdk")
		return []string{binary}, err
	case "typescript-2":
		return NodeScript(filepath.Join(module, "clients", "client-typescript.mjs"), NodePackages...)
	case "python":
		return PythonScript(filepath.Join(module, "clients", "client_python.py"), PythonPackages...)
	}
	return nil, fmt.Errorf("there is no client on %q", sdk)
}

// Step calls a tool, or without one lists them.
type Step struct {
	Tool      string         `json:"tool,omitempty"`
	Arguments map[string]any `json:"arguments,omitempty"`
}

// Outcome is the text that an SDK handed to its caller, or the error that it raised.
type Outcome struct{ Text, Error string }

// Drive is one run of a client.
type Drive struct {
	Client  []string
	Seconds float64
	Steps   []Step
	// Beside, if set, is a command that serves Port while the client runs.
	Beside []string
	// Server is a URL or a command.
	Server []string
}

// beside runs as many words as $1 says in the background, and the rest once the port answers.
const beside = `n=$1; shift; "${@:1:n}" >&2 & server=$!
for _ in $(seq 600); do (: </dev/tcp/127.0.0.1/` + Port + `) 2>/dev/null && break; sleep 0.05; done
"${@:n+1}"; code=$?; kill $server; wait $server; exit $code`

// Drive runs a client, and returns the outcomes of the steps that it got through.
func (j *Jail) Drive(d Drive) ([]Outcome, Result, error) {
	script, err := json.Marshal(d.Steps)
	if err != nil {
		return nil, Result{}, err
	}
	words := slices.Concat(d.Client, []string{fmt.Sprint(d.Seconds), string(script)}, d.Server)
	if d.Beside != nil {
		words = slices.Concat([]string{"bash", "-c", beside, "bash", fmt.Sprint(len(d.Beside))}, d.Beside, words)
	}
	result, err := j.Run(2*time.Minute, words...)
	var outcomes []Outcome
	for line := range strings.Lines(result.Stdout) {
		var outcome Outcome
		if json.Unmarshal([]byte(line), &outcome) == nil {
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, result, err
}

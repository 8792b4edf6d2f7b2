package target

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// containerTime bounds the wait for a container engine that does not answer.
const containerTime = 10 * time.Second

var (
	engines = []string{"docker", "podman", "nerdctl"}
	// valueOptions are those of an engine's own options that take the next word.
	valueOptions = strings.Fields("--config -c --context -H --host -l --log-level --connection --url -n --namespace")
)

// container is what `docker run` starts. It is a daemon's child and not ours, so killing the command leaves it running.
type container struct {
	// engine is the command up to its subcommand, which says which daemon is meant.
	engine []string
	env    []string
	filter string
}

// labelContainer gives the marker, as a label, to the container that a command runs. It returns nil if it runs none.
func labelContainer(command *exec.Cmd, marker string) *container {
	words := command.Args
	if !slices.Contains(engines, strings.TrimSuffix(filepath.Base(words[0]), ".exe")) {
		return nil
	}
	at := 1
	for at < len(words) && strings.HasPrefix(words[at], "-") {
		if slices.Contains(valueOptions, words[at]) {
			at++
		}
		at++
	}
	engine := slices.Clone(words[:min(at, len(words))])
	if at < len(words) && words[at] == "container" {
		at++
	}
	if at >= len(words) || words[at] != "run" {
		return nil
	}
	command.Args = slices.Insert(words, at+1, "--label", marker)
	return &container{engine: engine, env: slices.Clone(command.Env), filter: "label=" + marker}
}

// kill ends the container, if there is one and it still runs.
func (c *container) kill() {
	if c == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), containerTime)
	defer cancel()
	ask := func(args ...string) []string {
		command := exec.CommandContext(ctx, c.engine[0], slices.Concat(c.engine[1:], args)...)
		command.Env, command.WaitDelay = c.env, time.Second
		output, _ := command.Output() // an engine that cannot be asked has started nothing
		return strings.Fields(string(output))
	}
	for _, id := range ask("ps", "--quiet", "--filter", c.filter) {
		ask("kill", id)
	}
}

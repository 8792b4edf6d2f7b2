package world

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/world/filetree"
	"github.com/mcp-shakedown/shakedown/internal/world/layer"
	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// offlineLaunchers makes npx, uvx and their kin start from their caches, and not ask the stand-in for packages.
var offlineLaunchers = []string{"npm_config_offline=true", "npm_config_update_notifier=false", "UV_OFFLINE=1", "GOPROXY=off"}

// prepareSandbox decides how servers are confined, and tries that once.
func (w *World) prepareSandbox() error {
	spec, space := w.options.Target, w.options.Scratch
	if !spec.Sandbox && !spec.AllTools {
		return nil
	}
	w.rules = &sandbox.Rules{Writable: []string{filetree.Resolve(space.Dir)}, Dialled: spec.URL != "",
		Ports: []sandbox.Port{{Address: space.Vars[scenario.VarListener], Serve: space.Serve}}}
	if spec.AllTools {
		return w.prepareLayers()
	}
	for _, folder := range spec.SandboxWrite {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			return fmt.Errorf("--sandbox-write %s is not a folder; create it first", folder)
		}
		w.rules.Writable = append(w.rules.Writable, filetree.Resolve(folder))
	}
	if err := os.Mkdir(w.temporary(), 0o700); err != nil {
		return err
	}
	if err := sandbox.Check(*w.rules); err != nil {
		return fmt.Errorf("--sandbox cannot be enforced here: %w; or run Shakedown in a virtual machine", err)
	}
	return nil
}

// temporary is the TMPDIR of a server that has no layer.
func (w *World) temporary() string { return filepath.Join(w.options.Scratch.Dir, "tmp") }

func (w *World) prepareLayers() error {
	spec := w.options.Target
	// Sources name files in the roots, so those are stored state like any other.
	roots := filetree.Resolve(w.options.Scratch.Vars[scenario.VarRoots])
	var err error
	if w.layers, err = layer.Open(places(spec), []string{roots}, homes(spec)); err != nil {
		return err
	}
	w.rules.OwnProcesses, w.rules.Hidden = true, append(w.layers.Hidden, w.layers.Dir)
	if err := w.tryLayer(); err != nil {
		return fmt.Errorf("--all-tools cannot confine the server here: %w\nWithout confinement, name the tools with --allow-tool, "+
			"and add --upstream fake and --state PATH", err)
	}
	return nil
}

func (w *World) tryLayer() error {
	trial, err := w.layers.New()
	if err != nil {
		return err
	}
	defer trial.Remove()
	rules := *w.rules
	if rules.Overlays, err = trial.Overlays(); err != nil {
		return err
	}
	return sandbox.Check(rules)
}

func homes(spec target.Spec) []string {
	found := []string{os.Getenv("HOME"), spec.Env["HOME"]}
	if account, err := user.Current(); err == nil {
		found = append(found, account.HomeDir)
	}
	found = slices.DeleteFunc(found, func(home string) bool { return home == "" })
	for i, home := range found {
		found[i] = filetree.Resolve(home)
	}
	return found
}

// places lists where a server is likely to write: the usual folders, and any path that it is told of.
func places(spec target.Spec) (paths []string) {
	program, _ := exec.LookPath(spec.Program()) // starting it tells if there is none
	words := slices.Concat([]string{".", program, os.TempDir(), "/var/tmp"}, spec.Command[1:], slices.Collect(maps.Values(spec.Env)))
	for _, word := range words {
		// A path may follow an option's name or a scheme, as in --db=sqlite:///srv/notes.db.
		for _, part := range strings.FieldsFunc(word, func(r rune) bool { return r == '=' || r == ':' }) {
			if !filepath.IsAbs(part) {
				part = filepath.Join(spec.Dir, part)
			}
			paths = append(paths, filetree.Resolve(part))
		}
	}
	for _, path := range spec.State {
		paths = append(paths, filetree.Resolve(path))
	}
	return paths
}

package rig

import (
	"errors"

	"github.com/mcp-shakedown/shakedown/internal/world/sandbox"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// confine puts the server in a sandbox, if the target asks for one.
func (r *Rig) confine() error {
	spec := &r.Target
	switch {
	case !spec.Sandbox && len(spec.SandboxWrite) > 0:
		return errors.New("--sandbox-write needs --sandbox")
	case !spec.Sandbox:
		return nil
	case !spec.Started():
		return errors.New("--sandbox can only confine a server that Shakedown starts; put its command after --")
	}
	box, err := sandbox.New(sandbox.Options{Scratch: r.Scratch.Dir, Writable: spec.SandboxWrite,
		Listener: r.Scratch.Vars[scenario.VarListener], Serve: r.Scratch.Serve, Dialled: spec.URL != ""})
	if err == nil {
		spec.Confine, r.Network.Dialer = box.Confine, box.Dial
	}
	return err
}

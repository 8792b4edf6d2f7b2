package rig

import "github.com/mcp-shakedown/shakedown/internal/world"

// openWorld prepares what the target's flags ask for around the server.
func (r *Rig) openWorld() (err error) {
	r.World, err = world.Open(world.Options{Target: r.Target, Scratch: r.Scratch, Secrets: r.Secrets, Note: r.note})
	if err != nil {
		return err
	}
	if r.World.Sandboxed() {
		r.Network.Dialer = r.World.Dial
	}
	// Only now that the confinement is known to hold.
	if r.World.Facts().Confined {
		r.Tools.AllowListed()
	}
	return nil
}

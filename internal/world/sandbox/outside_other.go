//go:build !linux

package sandbox

import (
	"errors"
	"net"
	"os/exec"
)

var errNotLinux = errors.New("it needs Linux")

// Cell is the confinement of one server, which this system cannot give.
type Cell struct{}

// Check refuses.
func Check(Rules) error { return errNotLinux }

// Confine refuses.
func Confine(*exec.Cmd, Rules) (*Cell, error) { return nil, errNotLinux }

// Release has nothing to release.
func (*Cell) Release() {}

func (*Cell) dial(string) (net.Conn, error) { return nil, errNotLinux }

//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("it needs Linux")

func (b *Box) check() error { return errNotLinux }

// Confine is never reached, since New refuses.
func (b *Box) Confine(*exec.Cmd) (release func(), err error) { return nil, errNotLinux }

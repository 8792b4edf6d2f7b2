// Package sandbox confines a started server on Linux, without root: it may write only in given
// folders, and its only network is a loopback of its own.
package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// Options say what a confined server may still do.
type Options struct {
	// Scratch is the run's folder, and Writable holds the other folders that it may write in.
	Scratch  string
	Writable []string
	// Listener is the address of the run's listener. Serve is given a listener at that address inside.
	Listener string
	Serve    func(net.Listener)
	// Dialled says that the server listens, so that Dial will be used.
	Dialled bool
}

// Box confines the servers of one run, each on its own.
type Box struct {
	options Options

	mu sync.Mutex
	// dial reaches into the newest server's network.
	dial func(address string) (net.Conn, error)
}

// New returns a box, or the reason why this machine cannot enforce one.
func New(options Options) (*Box, error) {
	folders := append([]string{options.Scratch}, options.Writable...)
	for i, folder := range folders {
		resolved, err := filepath.Abs(folder)
		if err == nil {
			resolved, err = filepath.EvalSymlinks(resolved)
		}
		if info, statErr := os.Stat(resolved); err != nil || statErr != nil || !info.IsDir() {
			return nil, fmt.Errorf("--sandbox-write %s is not a folder; create it first", folder)
		}
		folders[i] = resolved
	}
	options.Writable = folders
	b := &Box{options: options}
	if err := os.Mkdir(b.temporary(), 0o700); err != nil {
		return nil, err
	}
	if err := b.check(); err != nil {
		return nil, fmt.Errorf("--sandbox cannot be enforced here: %w; run Shakedown in a container or a virtual machine instead", err)
	}
	return b, nil
}

func (b *Box) temporary() string { return filepath.Join(b.options.Scratch, "tmp") }

// Dial connects to an address in the network of the newest server.
func (b *Box) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := ctx.Err()
	if err == nil && b.dial == nil {
		err = syscall.ECONNREFUSED
	}
	if err == nil {
		var conn net.Conn
		if conn, err = b.dial(address); err == nil {
			return conn, nil
		}
	}
	return nil, &net.OpError{Op: "dial", Net: network, Err: err}
}

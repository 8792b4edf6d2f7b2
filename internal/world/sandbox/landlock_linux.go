package sandbox

import (
	"fmt"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	leastLandlock  = 2 // moving files between folders
	signalsSince   = 6
	unixPathsSince = 9
)

const writeAccess landlock.AccessFSSet = ll.AccessFSWriteFile | ll.AccessFSRemoveDir | ll.AccessFSRemoveFile |
	ll.AccessFSMakeChar | ll.AccessFSMakeDir | ll.AccessFSMakeReg | ll.AccessFSMakeSock | ll.AccessFSMakeFifo |
	ll.AccessFSMakeBlock | ll.AccessFSMakeSym | ll.AccessFSRefer | ll.AccessFSTruncate | ll.AccessFSResolveUnix

var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full"}

// landlockVersion is a variable so that tests can take the ways of an older kernel.
var landlockVersion = func() int {
	version, _ := ll.LandlockGetABIVersion() // without Landlock it is not positive
	return version
}

// restrict covers what read-only mounts do not: devices, pipes, remounting, and tracing or signalling other processes.
func (p *plan) restrict() error {
	var scopes landlock.ScopedSet
	if !p.Apart {
		scopes = ll.ScopeSignal
	}
	err := landlock.Config{HandledAccessFS: writeAccess, Scoped: scopes}.BestEffort().Restrict(
		landlock.PathAccess(writeAccess, p.Writable...),
		landlock.PathAccess(ll.AccessFSWriteFile|ll.AccessFSTruncate, harmlessDevices...).IgnoreIfMissing())
	if err != nil {
		return fmt.Errorf("cannot enforce Landlock: %w", err)
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

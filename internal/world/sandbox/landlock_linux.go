package sandbox

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that brought what is used here.
const (
	leastLandlock  = 2 // moving files between folders
	truncateSince  = 3
	signalsSince   = 6
	unixPathsSince = 9

	accessResolveUnix = 1 << 16
)

const writeAccess = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
	unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK |
	unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER

var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full"}

func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// restrict covers what read-only mounts do not: devices, pipes, remounting, and tracing or signalling other processes.
func (p *plan) restrict() error {
	version, limits := landlockVersion(), unix.LandlockRulesetAttr{Handled_access_fs: writeAccess}
	if version >= truncateSince {
		limits.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if version >= signalsSince {
		limits.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	if version >= unixPathsSince {
		limits.Handled_access_fs |= accessResolveUnix
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits), 0)
	if errno != 0 {
		return fmt.Errorf("cannot create a Landlock ruleset: %w", errno)
	}
	for _, folder := range p.Writable {
		if err := allow(ruleset, folder, limits.Handled_access_fs); err != nil {
			return fmt.Errorf("cannot keep %s writable: %w", folder, err)
		}
	}
	for _, device := range harmlessDevices {
		_ = allow(ruleset, device, unix.LANDLOCK_ACCESS_FS_WRITE_FILE) // a container may lack one
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return fmt.Errorf("cannot enforce the Landlock ruleset: %w", errno)
	}
	return nil
}

func allow(ruleset uintptr, path string, access uint64) error {
	descriptor, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	beneath := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(descriptor)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&beneath)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The program is started again under these names. That works for any program that links this package, tests included.
const (
	self        = "/proc/self/exe"
	enterName   = "shakedown-sandbox"
	diallerName = "shakedown-sandbox-dialler"
	// channelDescriptor is the first of exec.Cmd.ExtraFiles.
	channelDescriptor = 3
	sharedMemory      = "/dev/shm"
	cannotExecute     = 127
)

// plan is what the inside is told. Without a Path it only builds the sandbox.
type plan struct {
	Path             string
	Writable, Hidden []string
	Listener         string
	Dialled          bool
}

func init() {
	var err error
	switch {
	case len(os.Args) >= 2 && os.Args[0] == enterName:
		err = enter(os.Args[1], os.Args[2:])
	case len(os.Args) == 1 && os.Args[0] == diallerName:
		err = serveDials()
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(cannotExecute)
	}
	os.Exit(0)
}

func enter(orders string, args []string) error {
	runtime.LockOSThread() // restrictions belong to a thread, and pass to the program that it executes
	var p plan
	if err := json.Unmarshal([]byte(orders), &p); err != nil {
		return err
	}
	for _, stage := range []func() error{p.connect, p.mount, p.restrict, dropPrivileges} {
		if err := stage(); err != nil {
			return err
		}
	}
	if p.Path == "" {
		return nil
	}
	return fmt.Errorf("cannot start %q: %w", p.Path, syscall.Exec(p.Path, args, os.Environ()))
}

// connect brings the new loopback up, and gives the outside a listener and a dialler in it.
func (p *plan) connect() error {
	descriptor, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, _ := unix.NewIfreq("lo") // the name is short enough
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(descriptor, unix.SIOCSIFFLAGS, loopback); err != nil {
		return fmt.Errorf("cannot bring up the loopback interface: %w", err)
	}
	channel, err := openChannel(channelDescriptor)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", p.Listener)
	if err == nil {
		err = pass(channel, listener.(socket))
	}
	if err != nil || !p.Dialled || p.Path == "" {
		return err
	}
	file, err := channel.File()
	if err != nil {
		return err
	}
	return (&exec.Cmd{Path: self, Args: []string{diallerName}, ExtraFiles: []*os.File{file}}).Start()
}

// serveDials answers each address with a connection to it, until the outside hangs up.
func serveDials() error {
	channel, err := openChannel(channelDescriptor)
	for address := make([]byte, 512); err == nil; {
		length, readErr := channel.Read(address)
		if readErr != nil {
			return nil
		}
		if conn, dialErr := net.DialTimeout("tcp", string(address[:length]), dialPatience-time.Second); dialErr != nil {
			_, err = channel.Write([]byte(errors.Unwrap(dialErr).Error()))
		} else {
			err = pass(channel, conn.(socket))
		}
	}
	return err
}

// mount makes all but the writable folders read-only. Unlike Landlock, that also covers modes, owners and times.
func (p *plan) mount() error {
	here, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("cannot detach the mounts: %w", err)
	}
	for _, path := range p.Hidden {
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
			if err := unix.Mount(os.DevNull, path, "", unix.MS_BIND, ""); err != nil {
				return fmt.Errorf("cannot hide the socket %s: %w", path, err)
			}
		}
	}
	trees := make([]int, len(p.Writable))
	for i, folder := range p.Writable {
		if trees[i], err = unix.OpenTree(unix.AT_FDCWD, folder, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE); err != nil {
			return fmt.Errorf("cannot keep %s writable: %w", folder, err)
		}
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("cannot make the file system read-only: %w", err)
	}
	for i, folder := range p.Writable {
		if err := unix.MoveMount(trees[i], "", unix.AT_FDCWD, folder, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return fmt.Errorf("cannot keep %s writable: %w", folder, err)
		}
	}
	// Semaphores live there, so the server gets an empty one of its own.
	if !slices.ContainsFunc(append(p.Writable, here), func(folder string) bool { return strings.HasPrefix(folder, sharedMemory) }) &&
		unix.Mount("tmpfs", sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "size=256m") == nil {
		p.Writable = append(p.Writable, sharedMemory)
	}
	return os.Chdir(here) // the old one may lie under a new mount
}

func dropPrivileges() error {
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

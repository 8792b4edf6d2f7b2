package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// dialPatience bounds the wait for a dialler that has stopped answering.
const dialPatience = 10 * time.Second

// check builds the whole sandbox once, around nothing.
func (b *Box) check() error {
	if landlockVersion() < leastLandlock {
		return errors.New("the kernel lacks Landlock, which needs Linux 5.19 or later with landlock in its lsm= list")
	}
	command := &exec.Cmd{}
	release, err := b.Confine(command)
	if err != nil {
		return err
	}
	defer release()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("it needs unprivileged user namespaces, which a container or the settings user.max_user_namespaces and "+
			"kernel.apparmor_restrict_unprivileged_userns can forbid (%w: %s)", err, strings.TrimSpace(string(output)))
	}
	return nil
}

// Confine changes a command so that this program starts in new namespaces, locks itself in, and then
// becomes the server, with the same process id. The caller releases it once the process has ended.
func (b *Box) Confine(command *exec.Cmd) (release func(), err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "sandbox")
	control, err := openChannel(pair[0])
	if err != nil {
		return nil, errors.Join(err, theirs.Close())
	}
	orders, _ := json.Marshal(plan{Path: command.Path, Writable: b.options.Writable, Hidden: boundSockets(), // texts always encode
		Listener: b.options.Listener, Dialled: b.options.Dialled})
	command.Path, command.Args = self, append([]string{enterName, string(orders)}, command.Args...)
	command.Env, command.ExtraFiles = append(command.Env, "TMPDIR="+b.temporary()), []*os.File{theirs}
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	attributes := command.SysProcAttr
	attributes.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}

	var listener net.Listener
	ready := make(chan struct{})
	go func() {
		defer close(ready)
		listener, _ = receive(control, net.FileListener) // the inside says on stderr why it failed
		disown(pair[1])                                  // from here on, the channel ends with whoever holds its other end
		if listener != nil {
			go b.options.Serve(listener)
		}
	}()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dial = func(address string) (net.Conn, error) {
		select {
		case <-ready:
		case <-time.After(dialPatience):
			return nil, os.ErrDeadlineExceeded
		}
		_ = control.SetDeadline(time.Now().Add(dialPatience))
		if _, err := control.Write([]byte(address)); err != nil {
			return nil, syscall.ECONNREFUSED
		}
		return receive(control, net.FileConn)
	}
	return func() {
		_ = control.Close()
		if <-ready; listener != nil {
			_ = listener.Close()
		}
		_ = theirs.Close()
	}, nil
}

// disown lets go of what a descriptor refers to, but keeps its number. Closing its os.File instead
// would race with the start of the command, as only the kernel orders the two.
func disown(fd int) {
	if null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Dup3(null, fd, unix.O_CLOEXEC), unix.Close(null)
	}
}

// boundSockets lists the Unix sockets that have a name in the file system, such as Docker's. A
// network namespace does not keep a process from those.
func boundSockets() (paths []string) {
	table, _ := os.ReadFile("/proc/net/unix") // without /proc, the sandbox does not start at all
	for line := range strings.Lines(string(table)) {
		if _, path, found := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); found {
			paths = append(paths, "/"+path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// dialPatience bounds the wait for a dialler that has stopped answering.
const dialPatience = 10 * time.Second

// Cell is the confinement of one server.
type Cell struct {
	control *net.UnixConn
	theirs  *os.File
	// ready is closed once the inside has passed its ports, or has failed.
	ready    chan struct{}
	ports    []io.Closer
	dialling sync.Mutex
}

// Check builds the whole sandbox once, around nothing, and says why this machine cannot enforce it.
func Check(rules Rules) error {
	if landlockVersion() < leastLandlock {
		return errors.New("the kernel lacks Landlock, which needs Linux 5.19 or later with landlock in its lsm= list")
	}
	command := &exec.Cmd{}
	cell, err := Confine(command, rules)
	if err != nil {
		return err
	}
	defer cell.Release()
	output, err := command.CombinedOutput()
	if err != nil {
		return refusal(fmt.Sprintf("%v: %s", err, strings.TrimSpace(string(output))), readSetting)
	}
	return nil
}

func readSetting(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")) // most kernels lack some
	return strings.TrimSpace(string(value))
}

// refusal names the setting that forbids user namespaces, if one does.
func refusal(failure string, read func(setting string) string) error {
	for _, setting := range []struct{ name, forbids, allows string }{
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"user.max_user_namespaces", "0", "15000"},
	} {
		if read(setting.name) == setting.forbids {
			return fmt.Errorf("this system forbids unprivileged user namespaces; allow them with `sudo sysctl -w %s=%s`",
				setting.name, setting.allows)
		}
	}
	return fmt.Errorf("it needs unprivileged user namespaces and mounts (%s); a Docker container allows them with "+
		"--security-opt seccomp=unconfined --security-opt apparmor=unconfined", failure)
}

// Confine changes a command so that this program starts in new namespaces, locks itself in, and then
// becomes the server. The caller releases the cell once the process has ended.
func Confine(command *exec.Cmd, rules Rules) (*Cell, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	c := &Cell{theirs: os.NewFile(uintptr(pair[1]), "sandbox"), ready: make(chan struct{})}
	if c.control, err = openChannel(pair[0]); err != nil {
		return nil, errors.Join(err, c.theirs.Close())
	}
	orders, _ := json.Marshal(newPlan(command.Path, rules)) // texts always encode
	command.Path, command.Args = self, append([]string{enterName}, command.Args...)
	command.Env = append(command.Env, ordersVariable+"="+string(orders))
	command.ExtraFiles = []*os.File{c.theirs}
	if command.SysProcAttr == nil {
		command.SysProcAttr = &syscall.SysProcAttr{}
	}
	attributes := command.SysProcAttr
	attributes.Cloneflags |= unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWIPC
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	// An overlay works with the rights of whoever mounted it, and its own work folder has mode 0.
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE,
		unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN}
	go func() {
		defer close(c.ready)
		c.servePorts(rules.Ports, func() { disown(pair[1]) })
	}()
	return c, nil
}

func newPlan(path string, rules Rules) plan {
	p := plan{Path: path, Writable: rules.Writable, Overlays: rules.Overlays, Hidden: rules.Hidden,
		Replaced: rules.Replaced, Dialled: rules.Dialled, Sockets: namedSockets()}
	p.Apart = rules.OwnProcesses && landlockVersion() < signalsSince
	for _, port := range rules.Ports {
		p.Ports = append(p.Ports, address{Packets: port.ServePackets != nil, Address: port.Address})
	}
	return p
}

// servePorts takes each port from the inside, which says on stderr why it fails. It calls started at the first word.
func (c *Cell) servePorts(ports []Port, started func()) {
	_, err := c.control.Read(make([]byte, len(greeting)))
	started() // from here on, the channel ends with whoever holds its other end
	if err != nil {
		return
	}
	for _, port := range ports {
		if port.ServePackets != nil {
			if conn, err := receive(c.control, net.FilePacketConn); err == nil {
				c.ports = append(c.ports, conn)
				go port.ServePackets(conn)
			}
		} else if listener, err := receive(c.control, net.FileListener); err == nil {
			c.ports = append(c.ports, listener)
			go port.Serve(listener)
		}
	}
}

func (c *Cell) dial(address string) (net.Conn, error) {
	select {
	case <-c.ready:
	case <-time.After(dialPatience):
		return nil, os.ErrDeadlineExceeded
	}
	c.dialling.Lock()
	defer c.dialling.Unlock()
	_ = c.control.SetDeadline(time.Now().Add(dialPatience))
	if _, err := c.control.Write([]byte(address)); err != nil {
		return nil, syscall.ECONNREFUSED
	}
	return receive(c.control, net.FileConn)
}

// Release closes the cell's ports.
func (c *Cell) Release() {
	_ = c.control.Close()
	<-c.ready
	for _, port := range c.ports {
		_ = port.Close()
	}
	_ = c.theirs.Close()
}

// disown lets go of what a descriptor refers to, but keeps its number. Closing its os.File instead
// would race with the start of the command, as only the kernel orders the two.
func disown(fd int) {
	if null, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		_, _ = unix.Dup3(null, fd, unix.O_CLOEXEC), unix.Close(null)
	}
}

// namedSockets lists the Unix sockets that have a name in the file system, such as Docker's, unless
// Landlock covers them. A network namespace does not keep a process from those.
func namedSockets() (paths []string) {
	if landlockVersion() >= unixPathsSince {
		return nil
	}
	table, _ := os.ReadFile("/proc/net/unix") // without /proc, the sandbox does not start at all
	for line := range strings.Lines(string(table)) {
		if _, path, found := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); found {
			paths = append(paths, "/"+path)
		}
	}
	// That table lacks the sockets that a container was handed.
	_ = filepath.WalkDir("/run", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSocket {
			paths = append(paths, path)
		}
		if strings.Count(path, "/") > socketDepth && err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}

// socketDepth reaches /run/user/1000/podman/podman.sock, and stays out of the drives mounted under /run.
const socketDepth = 4

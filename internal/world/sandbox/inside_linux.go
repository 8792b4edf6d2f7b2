package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The program is started again under these names. That works for any program that links this package, tests included.
const (
	self        = "/proc/self/exe"
	enterName   = "shakedown-sandbox"
	diallerName = "shakedown-sandbox-dialler"
	reaperName  = "shakedown-sandbox-reaper"

	ordersVariable = "SHAKEDOWN_SANDBOX"
	// channelDescriptor is the first of exec.Cmd.ExtraFiles.
	channelDescriptor = 3
	greeting          = "ready"
	cannotExecute     = 127
)

// plan is what the inside is told. Without a Path it only builds the sandbox.
type plan struct {
	Path                      string
	Writable, Hidden, Sockets []string
	Overlays                  []Overlay
	Replaced                  map[string]string
	Ports                     []address
	Dialled                   bool
	// Apart gives the server process ids of its own.
	Apart bool
}

type address struct {
	Packets bool
	Address string
}

func init() {
	if len(os.Args) == 0 {
		return
	}
	var err error
	switch os.Args[0] {
	case enterName:
		err = follow((*plan).enter)
	case reaperName:
		err = follow((*plan).reap)
	case diallerName:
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

func follow(part func(*plan) error) error {
	runtime.LockOSThread() // capabilities belong to a thread, and pass to the program that it executes
	var p plan
	if err := json.Unmarshal([]byte(os.Getenv(ordersVariable)), &p); err != nil {
		return err
	}
	if err := os.Unsetenv(ordersVariable); err != nil {
		return err
	}
	return part(&p)
}

func (p *plan) enter() error {
	if err := p.connect(); err != nil {
		return err
	}
	if err := p.mount(); err != nil {
		return err
	}
	if p.Apart {
		return p.runApart()
	}
	if err := p.restrict(); err != nil || p.Path == "" {
		return err
	}
	return fmt.Errorf("cannot start %q: %w", p.Path, syscall.Exec(p.Path, os.Args[1:], os.Environ()))
}

// connect brings the new loopback up, and gives the outside its ports and a dialler in it.
func (p *plan) connect() error {
	channel, err := openChannel(channelDescriptor)
	if err != nil {
		return err
	}
	defer func() { _ = channel.Close() }()
	if _, err := channel.Write([]byte(greeting)); err != nil {
		return err
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("cannot bring up the loopback interface: %w", err)
	}
	for _, port := range p.Ports {
		listening, err := port.listen()
		if err == nil {
			err = pass(channel, listening.(socket))
		}
		if err != nil {
			return err
		}
	}
	if !p.Dialled || p.Path == "" {
		return nil
	}
	file, err := channel.File()
	if err != nil {
		return err
	}
	return (&exec.Cmd{Path: self, Args: []string{diallerName}, ExtraFiles: []*os.File{file}}).Start()
}

func (a address) listen() (any, error) {
	if a.Packets {
		return net.ListenPacket("udp", a.Address)
	}
	return net.Listen("tcp", a.Address)
}

func raiseLoopback() error {
	descriptor, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	loopback, _ := unix.NewIfreq("lo") // the name is short enough
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(descriptor, unix.SIOCSIFFLAGS, loopback)
}

// serveDials answers each address with a connection to it, until the outside hangs up.
func serveDials() error {
	channel, err := openChannel(channelDescriptor)
	for address := make([]byte, 512); err == nil; {
		length, readErr := channel.Read(address)
		if readErr != nil {
			return nil
		}
		conn, dialErr := net.DialTimeout("tcp", string(address[:length]), dialPatience-time.Second)
		if dialErr != nil {
			_, err = channel.Write([]byte(errors.Unwrap(dialErr).Error()))
		} else {
			err = pass(channel, conn.(socket))
		}
	}
	return err
}

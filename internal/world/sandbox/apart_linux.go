package sandbox

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Before Linux 6.12, only a process namespace keeps a server from signalling others. The first process
// in one ignores most signals, so that is a reaper and not the server. This process stays outside,
// and ends as the server did.

// runApart starts the reaper, and waits to be told how the server ended.
func (p *plan) runApart() error {
	told, tell, err := os.Pipe()
	if err != nil {
		return err
	}
	orders, _ := json.Marshal(p) // texts always encode
	reaper := &exec.Cmd{Path: self, Args: append([]string{reaperName}, os.Args[1:]...),
		Env:   append(os.Environ(), ordersVariable+"="+string(orders)),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{tell},
		SysProcAttr: &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}}
	outlastSignals()
	if err := reaper.Start(); err != nil {
		return err
	}
	_, _, _ = tell.Close(), os.Stdin.Close(), os.Stdout.Close() // or the server's closing them would not show
	var status syscall.WaitStatus
	if err := binary.Read(told, binary.NativeEndian, &status); err != nil {
		return reaper.Wait()
	}
	if status.Signaled() {
		dieOf(status.Signal())
	}
	os.Exit(status.ExitStatus())
	return nil
}

// outlastSignals lets the server alone decide what a signal to the process group means.
func outlastSignals() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
}

// dieOf goes around the Go runtime, whose handlers would print a trace and exit with 2.
func dieOf(cause syscall.Signal) {
	const maskSize = 8
	var byDefault [4]uint64
	_ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(cause), uintptr(unsafe.Pointer(&byDefault)), 0, maskSize, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), cause)
}

// reap runs the server and collects orphans. When it returns, the kernel ends all that is left.
func (p *plan) reap() error {
	syscall.CloseOnExec(channelDescriptor)
	tell := os.NewFile(channelDescriptor, "status")
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	if err := p.restrict(); err != nil || p.Path == "" {
		return err
	}
	outlastSignals()
	server, err := syscall.ForkExec(p.Path, os.Args[1:], &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		return fmt.Errorf("cannot start %q: %w", p.Path, err)
	}
	_, _ = os.Stdin.Close(), os.Stdout.Close()
	for {
		var status syscall.WaitStatus
		ended, err := syscall.Wait4(-1, &status, 0, nil)
		if ended == server {
			return binary.Write(tell, binary.NativeEndian, status)
		}
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

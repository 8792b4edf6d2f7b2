package stored

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// keeperName is the name under which this program is started again, to outlive a kill -9 of the run.
const keeperName = "shakedown-state-keeper"

// serverGrace lets the server's own watchdog end it, which no event tells the keeper of.
const serverGrace = 200 * time.Millisecond

func init() {
	if len(os.Args) != 3 || os.Args[0] != keeperName {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // its input ends only when the run has died
	if err := open(os.Args[1], os.Args[2]).takeOver(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (s *State) takeOver() error {
	if err := s.lock.Lock(); err != nil {
		return err
	}
	time.Sleep(serverGrace)
	if _, err := os.Stat(s.copyDir()); err != nil {
		return nil // the next run was quicker
	}
	return s.finish()
}

type keeper struct {
	command  *exec.Cmd
	lifeline io.Closer
}

// startKeeper does without one if it cannot be started, since the next run recovers the state too.
func startKeeper(s *State) *keeper {
	program, err := os.Executable()
	if err != nil {
		return nil
	}
	command := &exec.Cmd{Path: program, Args: []string{keeperName, s.path, s.home}, Stderr: os.Stderr, SysProcAttr: detached()}
	lifeline, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		return nil
	}
	return &keeper{command, lifeline}
}

func (k *keeper) dismiss() {
	if k != nil {
		_, _ = k.command.Process.Kill(), k.command.Wait() // it ends by our signal, and Wait closes the lifeline
	}
}

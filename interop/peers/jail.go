package peers

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

const nobody = 65534

// Port is free in every jail, since each has a network of its own.
const Port = "3911"

// Jail is a scratch folder in which commands run with only a loopback network, as an unprivileged
// user. Whatever a command starts ends with it. It needs Linux, unshare and ip.
type Jail struct {
	Dir string
	// Env holds more variables, as NAME=value.
	Env []string
}

// Result is how a command ended.
type Result struct {
	Code           int
	Stdout, Stderr string
	Took           time.Duration
}

// NewJail makes the folder. Its scratch/ holds one small file, a.txt.
func NewJail() (*Jail, error) {
	dir, err := os.MkdirTemp("", "shakedown-jail-")
	if err != nil {
		return nil, err
	}
	j := &Jail{Dir: dir}
	return j, j.ResetScratch()
}

// Scratch is the folder that a server may be given to work on.
func (j *Jail) Scratch() string { return filepath.Join(j.Dir, "scratch") }

// ResetScratch puts scratch/ back as it was made.
func (j *Jail) ResetScratch() error {
	return errors.Join(os.RemoveAll(j.Scratch()), os.Mkdir(j.Scratch(), 0o755),
		os.WriteFile(filepath.Join(j.Scratch(), "a.txt"), []byte("hello\n"), 0o644))
}

// Close removes the folder.
func (j *Jail) Close() error { return os.RemoveAll(j.Dir) }

// Run runs a command for at most the time given. An exit code other than 0 is no error.
func (j *Jail) Run(limit time.Duration, words ...string) (Result, error) {
	namespaces, drop := "-Urnpf", ""
	if os.Geteuid() == 0 {
		namespaces, drop = "-npf", fmt.Sprintf("setpriv --reuid %d --regid %d --clear-groups", nobody, nobody)
		if err := filepath.WalkDir(j.Dir, func(path string, _ fs.DirEntry, err error) error {
			return errors.Join(err, os.Lchown(path, nobody, nobody))
		}); err != nil {
			return Result{}, err
		}
	}
	command := exec.Command("unshare", append([]string{namespaces, "--kill-child", "--mount-proc", "sh", "-c",
		`ip link set lo up && exec ` + drop + ` "$@"`, "sh", "timeout", "-k5", fmt.Sprint(limit.Seconds())}, words...)...)
	var stdout, stderr bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = j.Dir, &stdout, &stderr
	command.Env = append([]string{"HOME=" + j.Dir, "TMPDIR=" + j.Dir, "PATH=" + os.Getenv("PATH")}, j.Env...)
	began := time.Now()
	err := command.Run()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		err = nil
	}
	return Result{command.ProcessState.ExitCode(), stdout.String(), stderr.String(), time.Since(began)}, err
}

// Beside starts a server, waits until it listens at Port, and then runs a command. The server's output goes to Stderr.
func (j *Jail) Beside(limit time.Duration, server []string, words ...string) (Result, error) {
	const script = `"${@:2:$1}" >&2 &
		until (: </dev/tcp/127.0.0.1/` + Port + `) 2>/dev/null; do kill -0 $! || exit; sleep 0.05; done
		shift $(($1 + 1)); "$@"`
	return j.Run(limit, slices.Concat([]string{"bash", "-c", script, "bash", fmt.Sprint(len(server))}, server, words)...)
}

package target

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

func isolate(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func descendants(pid int) []int {
	var found []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(word); err == nil {
				found = append(append(found, child), descendants(child)...)
			}
		}
	}
	return found
}

// marked finds the processes that were started after pid, and have the marker in their environment.
func marked(pid int, marker string) (found []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer func() { _ = proc.Close() }()
	names, _ := proc.Readdirnames(0) // a partial list is better than none
	load, _ := os.ReadFile("/proc/loadavg")
	newest, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	for _, name := range names {
		other, err := strconv.Atoi(name)
		if wrapped := newest < pid; err != nil || other <= pid && !wrapped {
			continue
		}
		if environment, _ := os.ReadFile("/proc/" + name + "/environ"); bytes.Contains(environment, []byte(marker)) {
			found = append(found, other)
		}
	}
	return found
}

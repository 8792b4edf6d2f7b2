//go:build !linux

package footprint

import (
	"os/exec"
	"strconv"
	"strings"
)

// Windows has neither pgrep nor ps, and so gives no figures.

func children(pid int) (found []int) {
	output, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output() // it fails if there are none
	for word := range strings.FieldsSeq(string(output)) {
		if child, err := strconv.Atoi(word); err == nil {
			found = append(found, child)
		}
	}
	return found
}

func resident(pid int) (bytes int64, program string) {
	output, _ := exec.Command("ps", "-o", "rss=,ucomm=", "-p", strconv.Itoa(pid)).Output() // a process that has ended holds nothing
	size, program, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	kilobytes, _ := strconv.ParseInt(size, 10, 64)
	return kilobytes << 10, strings.TrimSpace(program)
}

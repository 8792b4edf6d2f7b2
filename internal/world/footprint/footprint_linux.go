package footprint

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// children asks the kernel, since gopsutil would read every process of the machine, and coverage asks after each case.
func children(pid int) (found []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(word); err == nil {
				found = append(found, child)
			}
		}
	}
	return found
}

func resident(p *process.Process) int64 {
	sums, err := p.MemoryMaps(true)
	if err != nil || len(*sums) == 0 {
		return 0
	}
	kilobytes := (*sums)[0].Anonymous + (*sums)[0].Swap
	return int64(kilobytes << 10)
}

//go:build !linux

package footprint

import "github.com/shirou/gopsutil/v4/process"

func children(pid int) (found []int) {
	parent := &process.Process{Pid: int32(pid)}
	born, _ := parent.CreateTime()
	all, _ := parent.Children() // it fails if there are none
	for _, child := range all {
		// On Windows a process keeps the id of a parent that has ended, which another may have by now.
		if started, _ := child.CreateTime(); started >= born && child.Pid != parent.Pid {
			found = append(found, int(child.Pid))
		}
	}
	return found
}

func resident(p *process.Process) int64 {
	memory, err := p.MemoryInfo()
	if err != nil {
		return 0
	}
	return int64(memory.RSS)
}

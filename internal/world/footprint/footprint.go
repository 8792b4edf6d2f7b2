// Package footprint tells what a tree of processes holds: its memory, and its listening sockets.
package footprint

import (
	"path/filepath"
	"strings"

	"github.com/shirou/gopsutil/v4/process"
)

// Usage is the memory of some processes.
type Usage struct {
	// Bytes leaves out mapped files, where the system tells them apart.
	Bytes int64
	// Garbage is how much their runtimes are known to let pile up before they collect it.
	Garbage int64
}

// lazyRuntimes size their heaps by the machine, not by what is live.
var lazyRuntimes = map[string]int64{
	"node": 320 << 20, "nodejs": 320 << 20, "deno": 320 << 20, "bun": 320 << 20,
	"java": 2 << 30, "dotnet": 2 << 30,
}

// Of measures processes. It gives zero where the system does not tell.
func Of(pids []int) (used Usage) {
	for _, pid := range pids {
		p := &process.Process{Pid: int32(pid)}
		program, _ := p.Exe() // a process that has ended holds nothing
		runtime := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
		used.Bytes += resident(p)
		used.Garbage = max(used.Garbage, lazyRuntimes[runtime])
	}
	return used
}

// Tree returns a process and its descendants.
func Tree(pid int) []int {
	tree := []int{pid}
	for _, child := range children(pid) {
		tree = append(tree, Tree(child)...)
	}
	return tree
}

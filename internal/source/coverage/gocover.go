package coverage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
)

// A Go program writes its counters only as it exits, which is too late to steer by. So they are
// read from its memory, and placed with the description that it writes as it starts.
var goCover = extend.CoverageProvider{
	Name: "go-cover", Description: "the counters of a Go server built with go build -cover",
	Open: func(dir string) (extend.Coverage, error) {
		if runtime.GOOS != "linux" {
			return nil, errors.New("it needs Linux")
		}
		return &goProgram{dir: dir, processes: map[int]*goProcess{}}, nil
	},
}

type goProgram struct {
	dir      string
	packages []goPackage
	// processes holds nil for one that has no counters.
	processes map[int]*goProcess
}

type goProcess struct {
	memory        *os.File
	address       int64
	counters, old []byte
}

func (g *goProgram) Environment(map[string]string) map[string]string {
	return map[string]string{"GOCOVERDIR": g.dir}
}

func (g *goProgram) Take(pids []int) (blocks []extend.Block, err error) {
	if g.packages == nil {
		files, _ := filepath.Glob(filepath.Join(g.dir, "covmeta.*"))
		if len(files) != 1 {
			return nil, nil
		}
		if g.packages, err = readGoMeta(files[0]); err != nil {
			return nil, err
		}
		for _, block := range slices.Concat(slices.Concat(g.packages...)...) {
			block.Exists = true
			blocks = append(blocks, block)
		}
	}
	g.forgetAllBut(pids)
	for _, pid := range pids {
		p, known := g.processes[pid]
		if !known {
			if p, err = attach(pid); err != nil {
				return nil, err
			}
			g.processes[pid] = p
		}
		if p == nil {
			continue
		}
		if _, err := p.memory.ReadAt(p.counters, p.address); err == nil && !bytes.Equal(p.counters, p.old) {
			blocks = append(blocks, g.changed(p.counters, p.old)...)
			p.counters, p.old = p.old, p.counters
		}
	}
	return blocks, nil
}

// changed walks the counters. A function that has run starts with their number, its package and its own index.
func (g *goProgram) changed(counters, old []byte) (blocks []extend.Block) {
	const header = 3
	word := func(data []byte, i int) int { return int(binary.NativeEndian.Uint32(data[4*i:])) }
	for i, end := 0, len(counters)/4; i+header < end; i++ {
		count, pkg, function := word(counters, i), word(counters, i+1)-1, word(counters, i+2)
		if count == 0 {
			continue
		}
		if pkg >= 0 && pkg < len(g.packages) && function < len(g.packages[pkg]) && len(g.packages[pkg][function]) == count && i+header+count <= end {
			for unit, block := range g.packages[pkg][function] {
				if word(counters, i+header+unit) != 0 && word(old, i+header+unit) == 0 {
					blocks = append(blocks, block)
				}
			}
		}
		i += header + count - 1
	}
	return blocks
}

// attach finds a process's counters. It returns nil for one that has none, or has gone.
func attach(pid int) (*goProcess, error) {
	proc := "/proc/" + strconv.Itoa(pid)
	program, err := elf.Open(proc + "/exe")
	if err != nil {
		return nil, nil
	}
	defer func() { _ = program.Close() }()
	var start, end uint64
	symbols, _ := program.Symbols() // a stripped program has none
	for _, symbol := range symbols {
		switch symbol.Name {
		case "runtime.covctrs":
			start = symbol.Value
		case "runtime.ecovctrs":
			end = symbol.Value
		}
	}
	if end <= start {
		return nil, nil
	}
	p := &goProcess{address: int64(start), counters: make([]byte, end-start), old: make([]byte, end-start)}
	if program.Type == elf.ET_DYN {
		maps, _ := os.ReadFile(proc + "/maps") // the program itself is mapped first
		lowest, _, _ := strings.Cut(string(maps), "-")
		base, _ := strconv.ParseInt(lowest, 16, 64)
		first := slices.IndexFunc(program.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_LOAD })
		p.address += base - int64(program.Progs[first].Vaddr)
	}
	if p.memory, err = os.Open(proc + "/mem"); errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("cannot read the server's counters; kernel.yama.ptrace_scope must be 0 or 1: %w", err)
	} else if err != nil {
		return nil, nil
	}
	return p, nil
}

func (g *goProgram) forgetAllBut(pids []int) {
	for pid, p := range g.processes {
		if !slices.Contains(pids, pid) {
			if delete(g.processes, pid); p != nil {
				_ = p.memory.Close()
			}
		}
	}
}

func (g *goProgram) Close() error {
	g.forgetAllBut(nil)
	return nil
}

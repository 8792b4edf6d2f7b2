package footprint

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
)

func TestMemoryInUseIsCounted(t *testing.T) {
	const size = 32 << 20
	self := []int{os.Getpid()}
	before := Of(self)
	held := bytes.Repeat([]byte{1}, size)
	grown := Of(self).Bytes - before.Bytes
	runtime.KeepAlive(held)
	if grown < size/2 || grown > 16*size || before.Garbage != 0 {
		t.Errorf("holding %d bytes more: grew by %d from %+v", size, grown, before)
	}
}

func TestTreeHoldsAChildUntilItEnds(t *testing.T) {
	child := exec.Command("sort") // every system has one, and it waits for its input
	input, _ := child.StdinPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	if tree := Tree(os.Getpid()); !slices.Contains(tree, pid) {
		t.Errorf("%v lacks the child %d", tree, pid)
	}
	_ = input.Close()
	_ = child.Wait()
	if used := Of([]int{pid}); used != (Usage{}) {
		t.Errorf("an ended process holds %+v", used)
	}
}

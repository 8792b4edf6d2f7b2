//go:build unix

package stdio

import (
	"io"
	"syscall"
)

// eagerWriter returns a function that writes what fits at once, and says how much that was.
// It saves waking the writing goroutine, which costs as much as a tenth of a round trip.
func eagerWriter(w io.Writer) func([]byte) int {
	file, ok := w.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := file.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { err = syscall.SetNonblock(int(fd), true) }) != nil || err != nil {
		return nil
	}
	return func(data []byte) (written int) {
		_ = raw.Write(func(fd uintptr) bool {
			written, _ = syscall.Write(int(fd), data) // whatever fails is tried again by the goroutine
			return true
		})
		return max(0, written)
	}
}

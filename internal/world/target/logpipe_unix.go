//go:build unix

package target

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// logPipe copies a server's stderr as it comes, and on demand.
type logPipe struct {
	file   *os.File
	to     io.Writer
	mu     sync.Mutex
	buffer [32 << 10]byte
}

// copy returns when the pipe ends or is closed.
func (l *logPipe) copy() {
	raw, err := l.file.SyscallConn()
	for more := true; err == nil && more; {
		err = raw.Read(func(fd uintptr) bool {
			n, failure := l.take(fd)
			more = n > 0 || errors.Is(failure, syscall.EINTR)
			return !errors.Is(failure, syscall.EAGAIN)
		})
	}
}

// catchUp copies what the server has written so far, up to the size of a pipe.
func (l *logPipe) catchUp() {
	if raw, err := l.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed pipe has nothing left
			_, _ = l.take(fd)
			_, _ = l.take(fd)
		})
	}
}

func (l *logPipe) take(fd uintptr) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, err := syscall.Read(int(fd), l.buffer[:])
	if n > 0 {
		_, _ = l.to.Write(l.buffer[:n]) // both ends keep it in memory
	}
	return n, err
}

package target

import (
	"io"
	"os"
)

// logPipe copies a server's stderr as it comes.
type logPipe struct {
	file *os.File
	to   io.Writer
}

func (l *logPipe) copy() { _, _ = io.Copy(l.to, l.file) }

// catchUp does nothing, since a read of this pipe would block.
func (l *logPipe) catchUp() {}

// Package lines reads newline-delimited frames of bounded size.
package lines

import (
	"bufio"
	"errors"
	"fmt"
)

// TooLongError means that a frame outgrew the limit, which is ours and no fault of the sender.
type TooLongError struct{ Limit int }

func (e TooLongError) Error() string {
	return fmt.Sprintf("a message is larger than %d bytes; raise the limit with --max-message-bytes", e.Limit)
}

// Read returns the next line without its newline, in memory of its own.
// At the end of input it returns what is left together with the error.
func Read(reader *bufio.Reader, limit int) ([]byte, error) {
	var line []byte
	for {
		part, err := reader.ReadSlice('\n')
		if len(line)+len(part) > limit+1 {
			return nil, TooLongError{limit}
		}
		line = append(line, part...)
		if err == nil {
			return line[:len(line)-1], nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

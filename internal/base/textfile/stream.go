package textfile

import (
	"bufio"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader decodes as Read does, for a file too large to hold. Each CR becomes an LF unless one follows it.
func NewReader(source io.Reader) io.Reader {
	return lineEnds{bufio.NewReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))}
}

type lineEnds struct{ source *bufio.Reader }

func (l lineEnds) Read(into []byte) (int, error) {
	n, err := l.source.Read(into)
	kept := 0
	for i, b := range into[:n] {
		if b == '\r' {
			next := into[i+1 : n]
			if len(next) == 0 {
				next, _ = l.source.Peek(1) // at the end nothing follows
			}
			if len(next) > 0 && next[0] == '\n' {
				continue
			}
			b = '\n'
		}
		into[kept], kept = b, kept+1
	}
	return kept, err
}

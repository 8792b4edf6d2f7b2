package lab

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/transport"
)

// ServeStdio serves one client until its input or the context ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var writing sync.Mutex
	write := func(frame []byte) {
		writing.Lock()
		defer writing.Unlock()
		_, _ = out.Write(append(frame, '\n')) // a client that has gone shows as the end of input
	}
	s.process.Go(func() {
		client, reader := &session{push: write}, bufio.NewReader(in)
		for {
			line, err := lines.Read(reader, transport.DefaultMaxFrame)
			if len(bytes.TrimSpace(line)) > 0 {
				s.serve(ctx, client, jsonrpc.Parse(line))
			}
			if err != nil && s.has(lingerDefect) {
				pause(ctx, time.Minute)
			}
			if err != nil {
				cancel() // not deferred: a defect's panic must end the process before this does
				return
			}
		}
	})
	<-ctx.Done()
	return nil
}

// Package eventstream reads server-sent events, keeping the comments and retry fields that libraries hide.
package eventstream

import (
	"bufio"
	"bytes"
	"io"

	"github.com/mcp-shakedown/shakedown/internal/wire/lines"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// MediaType is the Content-Type of an event stream.
const MediaType = "text/event-stream"

// EndpointEvent is the type of the event in which an HTTP+SSE server says where to POST.
const EndpointEvent = "endpoint"

// fieldRoom is how much longer than the limit a line may be, for its field's name.
const fieldRoom = 64

// Reader reads one stream.
type Reader struct {
	source  *bufio.Reader
	limit   int
	started bool
	afterCR bool
}

// NewReader returns a reader that refuses an event whose data is larger than limit.
func NewReader(source io.Reader, limit int) *Reader {
	return &Reader{source: bufio.NewReader(source), limit: limit}
}

// Next returns the next block. As in a browser, one that the stream's end cuts short is dropped.
func (r *Reader) Next() (*scenario.Event, error) {
	var event *scenario.Event
	for {
		line, err := r.line(r.limit + fieldRoom)
		if err != nil {
			return nil, err
		}
		if len(line) == 0 {
			if event != nil {
				return event, nil
			}
			continue
		}
		if event == nil {
			event = &scenario.Event{}
		}
		apply(event, line)
		if len(event.Data) > r.limit {
			return nil, lines.TooLongError{Limit: r.limit}
		}
	}
}

func apply(event *scenario.Event, line []byte) {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "":
		event.Comment = true
	case "event":
		event.Type = string(value)
	case "id":
		event.ID, event.HasID = string(value), true
	case "retry":
		event.Retry = string(value)
	case "data":
		if event.HasData {
			value = append(append(event.Data, '\n'), value...)
		}
		event.Data, event.HasData = value, true
	}
}

// line reads up to CR, LF or CRLF, without waiting to see whether an LF follows a CR.
func (r *Reader) line(room int) ([]byte, error) {
	var line []byte
	for {
		if _, err := r.source.Peek(1); err != nil {
			return nil, err
		}
		buffered, _ := r.source.Peek(r.source.Buffered())
		if skip := r.afterCR && buffered[0] == '\n'; skip {
			r.afterCR = false
			_, _ = r.source.Discard(1)
			continue
		}
		end := bytes.IndexAny(buffered, "\r\n")
		if end < 0 {
			end = len(buffered)
		}
		if len(line)+end > room {
			return nil, lines.TooLongError{Limit: r.limit}
		}
		line = append(line, buffered[:end]...)
		complete := end < len(buffered)
		r.afterCR = complete && buffered[end] == '\r'
		_, _ = r.source.Discard(min(end+1, len(buffered)))
		if complete {
			if !r.started {
				line, r.started = bytes.TrimPrefix(line, []byte("\xef\xbb\xbf")), true
			}
			return line, nil
		}
	}
}

// CarriesMessage says whether a block is one that an MCP client would parse.
func CarriesMessage(event *scenario.Event) bool {
	return (event.Type == "" || event.Type == "message") && len(bytes.TrimSpace(event.Data)) > 0
}

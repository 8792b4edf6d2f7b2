package scenario

import "github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"

// Kind is what a frame is taken for, however faulty its details.
type Kind uint8

// The kinds of message.
const (
	NotJSON Kind = iota
	NotMessage
	Batch
	RequestKind
	NotificationKind
	ResponseKind
)

// Message is one frame, or one member of a batch, from either side. Its methods accept nil.
type Message struct {
	Kind Kind
	// Raw is the frame as it travelled; members of a batch have none.
	Raw    []byte
	Value  any
	Method string
	ID     any
	HasID  bool
	// Members are the messages in a batch, and InBatch is true of each.
	Members       []*Message
	InBatch       bool
	Depth         int
	DuplicateKeys []string

	// The fields below are set on messages from the server.

	// Order counts the messages of a connection as they arrived.
	Order int
	// Stream is the exchange whose HTTP response carried the message; nil on a shared channel.
	Stream *Exchange
	// Answers is the exchange that the message responds to, if that could be told.
	Answers *Exchange
	// Concerns is the request whose progress token or id a notification quotes. It may
	// belong to an earlier trace of the connection.
	Concerns *Exchange
	// During is the exchange that was last sent when the message arrived.
	During *Exchange
	// Unterminated is true of a last line that had no newline.
	Unterminated bool
}

// Get returns the value at a path in the message, or nil.
func (m *Message) Get(path ...string) any {
	if m == nil {
		return nil
	}
	return jsonvalue.Get(m.Value, path...)
}

// Has says whether a path exists in the message, even with the value null.
func (m *Message) Has(path ...string) bool { return m != nil && jsonvalue.Has(m.Value, path...) }

// Text returns the string at a path in the message, or "".
func (m *Message) Text(path ...string) string { return jsonvalue.String(m.Get(path...)) }

// Params returns the params if they are an object.
func (m *Message) Params() Object { return jsonvalue.Object(m.Get("params")) }

// Result returns the result if it is an object.
func (m *Message) Result() Object { return jsonvalue.Object(m.Get("result")) }

// IsError says whether the message is an error response.
func (m *Message) IsError() bool { return m.Get("error") != nil }

// Code returns the code of an error response, and whether it has an integer one.
func (m *Message) Code() (int, bool) { return jsonvalue.Int(m.Get("error", "code")) }

// HasCode says whether the message is an error response with this code.
func (m *Message) HasCode(code int) bool {
	got, ok := m.Code()
	return ok && got == code
}

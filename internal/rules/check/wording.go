package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// ErrorText returns what a failed exchange says, or "".
func ErrorText(x *scenario.Exchange) string {
	switch {
	case x.Reply.IsError():
		return x.Reply.Text("error", "message") + "\n" + jsonvalue.Text(x.Reply.Get("error", "data"))
	case jsonvalue.True(x.Result(), "isError"):
		return toolinfo.ResultText(x.Result())
	case x.Status() >= 400:
		return string(x.HTTP.Body)
	}
	return ""
}

// Gist is what a response to a list comes to, apart from order and paging.
func Gist(x *scenario.Exchange) string {
	for _, listing := range protocol.Listings {
		if listing.Method == x.Method && x.Result() != nil {
			return strings.Join(slices.Sorted(slices.Values(ItemKeys(listing, x))), "\n")
		}
	}
	return CodeOf(x.Reply)
}

func ItemKeys(l protocol.Listing, pages ...*scenario.Exchange) (keys []string) {
	for _, item := range l.Items(pages...) {
		keys = append(keys, jsonvalue.String(item, l.Key))
	}
	return keys
}

// CodeOf words the code of a response for a message.
func CodeOf(m *scenario.Message) string {
	if code, ok := m.Code(); ok {
		return fmt.Sprint(code)
	}
	if m.IsError() {
		return "an error without a code"
	}
	return "a result"
}

// Describe words what an exchange sent, for a message.
func Describe(x *scenario.Exchange) string {
	switch {
	case x == nil:
		return "the connection was opened"
	case x.Sent == nil:
		return "HTTP " + x.Step.HTTP.Method
	case x.Step.Wire != nil && x.Step.Wire.Fault != "":
		return "a request with the fault " + x.Step.Wire.Fault
	case x.Validity >= scenario.InvalidMCP:
		return "an invalid message (" + x.Flaw + ")"
	case x.Sent.Kind == scenario.Batch:
		return "a batch"
	case x.Sent.Kind == scenario.ResponseKind:
		return "a response from the client"
	}
	name := x.Method
	switch {
	case x.Tool != "":
		name = "a call of " + x.Tool
	case !protocol.Exists(name):
		name = "an unknown method"
	}
	switch {
	case x.Validity == scenario.InvalidParams:
		return name + " (" + x.Flaw + ")"
	case !x.Plain:
		return name + " in unusual framing"
	}
	return name
}

const BeyondOrdinary = "input that no ordinary client sends"

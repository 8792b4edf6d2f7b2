package scripted

import (
	"io"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Call is a line that the server has read, and the things that it can do about it. The server reads
// the next line when the handler returns.
type Call struct {
	*scenario.Message
	// Start is 1 for the first process, and so on.
	Start int
	// Memory lasts as long as the process. Only handlers may use it, not what After runs.
	Memory  map[string]any
	process *process
}

// Tool returns the name in a tools/call, or "".
func (c *Call) Tool() string {
	if c.Method != "tools/call" {
		return ""
	}
	return c.Text("params", "name")
}

// Argument returns an argument of a tools/call, or nil.
func (c *Call) Argument(name string) any { return c.Get("params", "arguments", name) }

// Result answers with a result.
func (c *Call) Result(result scenario.Object) { c.Send(jsonrpc.NewResult(c.ID, result)) }

// Error answers with an error.
func (c *Call) Error(code int, message string) { c.Send(jsonrpc.NewError(c.ID, code, message)) }

// Say answers a tool's call with a text.
func (c *Call) Say(text string) { c.Result(scenario.Object{"content": content(text)}) }

// Fail answers a tool's call with a text and isError.
func (c *Call) Fail(text string) {
	c.Result(scenario.Object{"content": content(text), "isError": true})
}

func content(text string) []any { return []any{scenario.Object{"type": "text", "text": text}} }

// Send writes any JSON value to stdout.
func (c *Call) Send(message any) { c.Print(string(jsonvalue.Encode(message))) }

// Print writes a line to stdout.
func (c *Call) Print(line string) {
	_, _ = io.WriteString(c.process.stdout, line+"\n") // it fails once the process has ended
}

// Log writes a line to stderr.
func (c *Call) Log(line string) { c.process.logLine(line) }

// Sleep keeps the whole server busy for a time, and says whether it is still running.
func (c *Call) Sleep(span time.Duration) bool {
	select {
	case <-time.After(span):
		return true
	case <-c.process.exited:
		return false
	}
}

// After does something later, while the server goes on answering.
func (c *Call) After(span time.Duration, do func()) {
	c.process.running.Go(func() {
		if c.Sleep(span) {
			do()
		}
	})
}

// Freeze keeps the whole server busy until it is stopped.
func (c *Call) Freeze() { <-c.process.exited }

// Crash ends the process with status 1, after a line to stderr.
func (c *Call) Crash(stderr string) {
	c.Log(stderr)
	c.process.end(1, "exit status 1")
}

// CloseStdout closes the server's output, and leaves it running.
func (c *Call) CloseStdout() { _ = c.process.stdout.Close() }

//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
)

const openSchema = `{"type":"object"}`

func doubling(times int) string {
	var definitions []string
	for i := range times {
		definitions = append(definitions, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	return fmt.Sprintf(`{"type":"object","required":["a"],"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{%s,"d%d":{"type":"string"}}}`, strings.Join(definitions, ","), times)
}

func withProperty(schema string) string {
	return `{"type":"object","required":["a"],"properties":{"a":` + schema + `}}`
}

// hostileSchemas gives a tool's schema, for input and output alike, and the value that it returns.
func hostileSchemas(kind string) (schema, value string) {
	switch kind {
	case "doubling-schema":
		return doubling(40), `"x"`
	case "self-reference":
		return withProperty(`{"$ref":"#/properties/a"}`), `1`
	case "endless-value":
		return withProperty(`{"$ref":"#"}`), `{}`
	case "branching-recursion":
		branch := `{"type":"array","items":{"$ref":"#/properties/a"}}`
		return withProperty(`{"allOf":[` + branch + `,` + branch + `]}`), strings.Repeat("[", 50) + strings.Repeat("]", 50)
	case "two-billion-items":
		return withProperty(`{"type":"array","minItems":2000000000,"items":{"type":"string","minLength":2000000000}}`), `[]`
	case "explosive-pattern":
		return withProperty(`{"type":"string","minLength":60,"pattern":"^(a+)+(?=b)$"}`), `"` + strings.Repeat("a", 70) + `"`
	case "enormous-bound":
		return withProperty(`{"type":"number","maximum":1e9999999}`), `1`
	case "enormous-value":
		return withProperty(`{"type":"number","maximum":5}`), `1e9999999`
	case "deep-nesting":
		return openSchema, strings.Repeat("[", 2_000_000) + strings.Repeat("]", 2_000_000)
	case "nesting-past-limit":
		return openSchema, strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	case "many-small-objects":
		return openSchema, "[" + strings.Repeat(`{"a":1},`, 1_900_000) + "1]"
	case "large-results":
		return openSchema, `"` + strings.Repeat("x", 8<<20) + `"`
	}
	return openSchema, `1`
}

func forever(w io.Writer, text string) {
	block := []byte(strings.Repeat(text, 1+(64<<10)/len(text)))
	for {
		if _, err := w.Write(block); err != nil {
			os.Exit(0)
		}
	}
}

func stall() { <-time.After(time.Hour) }

// leaveChildren starts one child in the process group and one orphan outside it, and records all three ids.
func leaveChildren() {
	script := fmt.Sprintf(`echo %d >>pids; sleep 600 & echo $! >>pids; setsid sleep 600 & echo $! >>pids`, os.Getpid())
	_ = exec.Command("sh", "-c", script).Run()
}

func serveHostile(kind string) {
	schema, value := hostileSchemas(kind)
	switch kind {
	case "stderr-flood":
		go forever(os.Stderr, "noise\n")
	case "leaves-quietly":
		fmt.Fprintln(os.Stderr, "warning: no logger is configured")
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		leaveChildren()
		defer stall()
	}
	input := bufio.NewReaderSize(os.Stdin, 1<<16)
	holding := kind == "awaits-initialized"
	for page, calls := 0, 0; ; page++ {
		line, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		m := jsonrpc.Parse(line)
		result := `{}`
		switch m.Method {
		case "initialize":
			result = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"hostile","version":"1"}}`
		case "notifications/initialized":
			holding = false
		case "tools/list":
			name, more := "trap", ""
			if kind == "endless-pages" {
				name, more = fmt.Sprint("trap", page), fmt.Sprintf(`,"nextCursor":"%d"`, page)
			}
			result = fmt.Sprintf(`{"tools":[{"name":%q,"inputSchema":%s,"outputSchema":%[2]s,"annotations":{"readOnlyHint":%v}}]%s}`, name, schema, more == "", more)
		case "tools/call":
			if m.Text("params", "name") == "trap" {
				if calls++; kind == "mute-tool" {
					continue
				}
				switch {
				case kind == "stall-later" && calls == 2, kind == "stall-after-burst" && calls == 25:
					stall()
				case kind == "sleeps-after-burst" && calls == 25:
					<-time.After(2500 * time.Millisecond)
				}
			}
			springTrap(kind)
			result = `{"content":[],"structuredContent":{"a":` + value + `}}`
		}
		if m.HasID && (!holding || m.Method == "initialize") {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", jsonvalue.Text(m.ID), result)
		}
	}
}

func springTrap(kind string) {
	switch kind {
	case "endless-line":
		forever(os.Stdout, "x")
	case "notification-flood":
		forever(os.Stdout, `{"jsonrpc":"2.0","method":"notifications/noise"}`+"\n")
	case "byte-a-minute":
		for {
			fmt.Print("{")
			<-time.After(time.Minute)
		}
	case "needs-network":
		fmt.Fprintln(os.Stderr, "getaddrinfo EAI_AGAIN; trying again")
		stall()
	case "slow-tool":
		<-time.After(700 * time.Millisecond)
	case "not-reading":
		stall()
	case "leaves-quietly":
		os.Exit(0)
	case "stubborn":
		if ready, err := os.OpenFile("ready", os.O_WRONLY, 0); err == nil {
			_ = ready.Close()
			stall()
		}
	}
}

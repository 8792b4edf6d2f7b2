// Command call measures what shakedown call adds to a bare client that starts a server, shakes hands and calls one tool.
// It exits 1 if that is over 100 ms. The server is the lab, or else the command after the flags.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const mostAdded = 100 * time.Millisecond

func main() {
	rounds := flag.Int("rounds", 21, "rounds, in each of which both clients have a turn")
	tool := flag.String("tool", "echo", "the tool to call")
	arguments := flag.String("arguments", `{"text":"hello"}`, "its arguments, as JSON")
	shakedown := flag.String("shakedown", "", "the binary (default: built from this tree)")
	flag.Parse()
	if *shakedown == "" {
		*shakedown = must.Get(peers.Shakedown())
	}
	server := flag.Args()
	if len(server) == 0 {
		server = []string{*shakedown, "lab"}
	}
	var bare, ours []time.Duration
	for range *rounds {
		bare = append(bare, bareCall(server, *tool, *arguments))
		began := time.Now()
		must.Get(exec.Command(*shakedown, slices.Concat([]string{"call", *tool, *arguments, "--"}, server)...).Output())
		ours = append(ours, time.Since(began))
	}
	added := median(ours) - median(bare)
	fmt.Printf("| bare client | `call` | added |\n|--:|--:|--:|\n| %d ms | %d ms | %d ms |\n",
		median(bare).Milliseconds(), median(ours).Milliseconds(), added.Milliseconds())
	if added > mostAdded {
		log.Fatalf("call must add no more than %s", mostAdded)
	}
}

func median(values []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// bareCall is timed up to the answer, while call is timed until it has stopped the server and ended.
func bareCall(server []string, tool, arguments string) time.Duration {
	began, command := time.Now(), exec.Command(server[0], server[1:]...)
	input, output := must.Get(command.StdinPipe()), bufio.NewReader(must.Get(command.StdoutPipe()))
	must.Get(0, command.Start())
	ask := func(id int, method, params string) {
		must.Get(fmt.Fprintf(input, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params))
		for line := ""; !strings.Contains(line, `"result"`) && !strings.Contains(line, `"error"`); {
			line = must.Get(output.ReadString('\n'))
		}
	}
	ask(1, "initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}`)
	must.Get(fmt.Fprintln(input, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	ask(2, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	took := time.Since(began)
	_, _ = command.Process.Kill(), command.Wait()
	return took
}

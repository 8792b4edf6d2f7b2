// Command relay compares the round trips per second of wrap with those of a plain byte-copying relay,
// and measures wrap's memory over a million messages. It exits 1 if wrap misses either target.
package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const (
	leastRatio = 0.8
	mostMB     = 50
	// window is how many requests are under way at once while memory is measured.
	window = 64
)

func main() {
	trips := flag.Int("trips", 2000, "round trips in each round")
	rounds := flag.Int("rounds", 25, "rounds, in each of which every relay has a turn")
	messages := flag.Int("messages", 1_000_000, "messages over which memory is measured")
	flag.Parse()
	self := must.Get(os.Executable())
	switch flag.Arg(0) {
	case "serve":
		serve()
		return
	case "copy":
		plainRelay(self)
		return
	}
	scratch, shakedown := must.Get(os.MkdirTemp("", "shakedown-relay-")), must.Get(peers.Shakedown())
	wrap := func(flags ...string) []string {
		return slices.Concat([]string{shakedown, "wrap"}, flags, []string{"--", self, "serve"})
	}
	names := []string{"plain relay", "`wrap`", "`wrap --faults error -p 0`", "`wrap --journal`"}
	var relays []*relay
	for _, words := range [][]string{{self, "copy"}, wrap(), wrap("--faults", "error", "-p", "0"), wrap("--journal", filepath.Join(scratch, "journal.jsonl"))} {
		relays = append(relays, start(words))
	}
	rates, ratios := make([][]float64, len(relays)), make([][]float64, len(relays))
	for round := range *rounds {
		for i, r := range relays {
			began := time.Now()
			r.exchange(*trips, 1)
			rates[i] = append(rates[i], float64(*trips)/time.Since(began).Seconds())
			ratios[i] = append(ratios[i], rates[i][round]/rates[0][round])
		}
	}
	fmt.Printf("| relay | round trips per second | of the plain relay | CPU time per message | peak memory after %d messages |\n|---|---|---|---|---|\n", *messages)
	missed := median(ratios[1]) < leastRatio
	for i, r := range relays {
		perMessage := r.cpuTime().Seconds() * 1e6 / float64(2*r.id)
		r.exchange(*messages/2, window)
		megabytes := r.peakMB()
		missed = missed || megabytes >= mostMB
		fmt.Printf("| %s | %.0f | %.0f%% | %.0f µs | %.0f MB |\n", names[i], median(rates[i]), 100*median(ratios[i]), perMessage, megabytes)
		_, _ = r.input.Close(), r.command.Wait()
	}
	if _ = os.RemoveAll(scratch); missed {
		log.Fatalf("wrap must keep %.0f%% of the plain relay's rate, and stay under %d MB", 100*leastRatio, mostMB)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// serve answers as fast as a server can, so that the relay's own cost shows.
func serve() {
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		envelope, _, _ := bytes.Cut(requests.Bytes(), []byte(`,"method"`))
		fmt.Printf(`%s,"result":{"content":[{"type":"text","text":"hello"}]}}`+"\n", envelope)
	}
}

func plainRelay(self string) {
	r := start([]string{self, "serve"})
	go func() {
		// The wrappers keep io.Copy to plain reads and writes.
		_, _ = io.Copy(struct{ io.Writer }{r.input}, struct{ io.Reader }{os.Stdin})
		_ = r.input.Close()
	}()
	_, _ = io.Copy(struct{ io.Writer }{os.Stdout}, struct{ io.Reader }{r.output})
}

type relay struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
	id      int
}

func start(words []string) *relay {
	command := exec.Command(words[0], words[1:]...)
	command.Stderr = os.Stderr
	r := &relay{command: command, input: must.Get(command.StdinPipe()), output: bufio.NewReader(must.Get(command.StdoutPipe()))}
	if err := command.Start(); err != nil {
		log.Fatal(err)
	}
	return r
}

func (r *relay) exchange(trips, atOnce int) {
	var requests []byte
	for ; trips > 0; trips -= atOnce {
		requests = requests[:0]
		for i := range atOnce {
			requests = fmt.Appendf(requests, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"echo","arguments":{"text":"hello"}}}`+"\n", r.id+i)
		}
		must.Get(r.input.Write(requests))
		for range atOnce {
			if line := must.Get(r.output.ReadSlice('\n')); !bytes.Contains(line, fmt.Appendf(nil, `"id":%d,"result"`, r.id)) {
				log.Fatalf("request %d drew %s", r.id, line)
			}
			r.id++
		}
	}
}

// cpuTime is what the relay has used itself, without its server. On a busy machine it is steadier than the rate.
func (r *relay) cpuTime() time.Duration {
	const tick = 10 * time.Millisecond
	stat := must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.command.Process.Pid)))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return time.Duration(must.Get(strconv.Atoi(string(fields[11])))+must.Get(strconv.Atoi(string(fields[12])))) * tick
}

// peakMB reads the relay's own high-water mark, which needs Linux.
func (r *relay) peakMB() float64 {
	_, rest, _ := bytes.Cut(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/status", r.command.Process.Pid))), []byte("VmHWM:"))
	return must.Get(strconv.ParseFloat(string(bytes.Fields(rest)[0]), 64)) * 1024 / 1e6
}

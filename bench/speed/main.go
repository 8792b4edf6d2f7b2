// Command speed measures Shakedown, a bare client and mcp-fuzzer side by side, counting at the
// server, and prints the tables of docs/performance.md.
//
//	go run ./speed [-seconds N] [-earlier BINARY] [waiting|command|memory|throughput|latency|scaling|busy]...
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var (
	seconds = flag.Int("seconds", 40, "the length of each of Shakedown's turns")
	detect  = flag.Bool("detect", false, "let Shakedown use every revision, not only the one that the others speak")
	only    = flag.String("only", "", "measure throughput only on servers whose label matches this pattern")
)

// steadyTurn is the seconds given to a contestant that starts the server once, and keeps one pace.
const steadyTurn = 5

type bench struct {
	self, shakedown, fuzzer, memory string
	servers                         map[string][]string
}

func main() {
	log.SetFlags(0)
	switch args := append(os.Args[1:], ""); args[0] {
	case "bare":
		must.Get(0, bare(args[1], os.Args[3:]))
	case "watch":
		must.Get(0, watch(os.Args[2:]))
	case "await":
		must.Get(0, awaitPort())
	default:
		flag.Parse()
		b := prepare()
		for _, part := range []struct {
			name string
			run  func()
		}{
			{"waiting", b.waiting}, {"command", b.wholeCommand}, {"memory", b.peakMemory},
			{"throughput", b.throughput}, {"latency", b.latency}, {"scaling", b.scaling}, {"busy", b.busy},
		} {
			if flag.NArg() == 0 || slices.Contains(flag.Args(), part.name) {
				part.run()
			}
		}
	}
}

func prepare() *bench {
	module := filepath.Join(must.Get(peers.Root()), "bench")
	servers := filepath.Join(module, "speed", "servers")
	return &bench{self: must.Get(peers.GoBuild(module, "./speed")), shakedown: must.Get(peers.Shakedown()),
		fuzzer: filepath.Join(must.Get(peers.PyPI("mcp-fuzzer==0.7.0")), "bin", "mcp-fuzzer"),
		memory: filepath.Join(must.Get(peers.NPM(peers.NodePackages...)), "node_modules", ".bin", "mcp-server-memory"),
		servers: map[string][]string{
			"go-sdk": {must.Get(peers.GoBuild(module, "./speed/servers/gosdk"))},
			"Node":   must.Get(peers.NodeScript(filepath.Join(servers, "counting.mjs"), peers.NodePackages...)),
			"Python": must.Get(peers.PythonScript(filepath.Join(servers, "counting.py"), peers.PythonPackages...)),
		}}
}

// run measures shakedown on a server that it starts over stdio.
func (b *bench) run(env, server []string, flags string) sample {
	return b.measure(env, nil, slices.Concat([]string{b.shakedown, "run", "--seed", "1", "--inherit-env"}, strings.Fields(flags), []string{"--"}, server)...)
}

// throughput gives the rate of the median second, and in brackets that of the whole command, with
// its starts, probes and confirmations.
func (b *bench) throughput() {
	fmt.Println("| server | bare, msg/s | one worker | of bare | two workers | mcp-fuzzer | two workers ÷ mcp-fuzzer | distinct valid inputs/s, ours ÷ theirs |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	budget := fmt.Sprintf("--cases 100000000 --duration-ms %d", *seconds*1000)
	if !*detect {
		budget += " --spec 2025-11-25"
	}
	for _, name := range []string{"go-sdk", "Node", "Python"} {
		for _, transport := range []string{"stdio", "HTTP"} {
			if label := name + ", " + transport; regexp.MustCompile(*only).MatchString(label) {
				b.race(label, b.servers[name], transport == "HTTP", budget)
			}
		}
	}
}

func (b *bench) race(label string, server []string, overHTTP bool, budget string) {
	ours := func(flags string) sample { return b.run(nil, server, budget+flags) }
	theirs := []string{"--protocol", "stdio", "--endpoint", strings.Join(server, " ")}
	var attached []string
	if overHTTP {
		server = append(server[:len(server):len(server)], "http", peers.Port)
		attached, theirs = server, []string{"--protocol", "streamablehttp", "--endpoint", url}
		ours = func(flags string) sample {
			return b.measure(nil, attached, slices.Concat([]string{b.shakedown, "run", "--seed", "1", "--url", url}, strings.Fields(budget+flags))...)
		}
	}
	bare := slices.Concat([]string{b.self, "bare", fmt.Sprint(steadyTurn, "s")}, server)
	yardstick, one := b.measure(nil, nil, bare...), ours("")
	// A machine's pace drifts, so the yardstick gets a turn on either side of ours, and keeps the better.
	if again := b.measure(nil, nil, bare...); again.usual > yardstick.usual {
		yardstick = again
	}
	two := ours(" --workers 2")
	// It has no time budget, so it gets about as many runs as it can do in the time.
	runs := strconv.Itoa(max(100, int(yardstick.usual*steadyTurn/5)))
	if overHTTP {
		runs = "200" // it is far slower there
	}
	fuzzer := b.measure(nil, attached, slices.Concat([]string{b.fuzzer, "--mode", "tools", "--phase", "both", "--runs", runs, "--seed", "1"}, theirs)...)
	fmt.Printf("| %s | %.0f | %.0f | %.2f (%.2f) | %.0f | %.0f | %.1f (%.1f) | %.0f ÷ %.0f = %.1f |\n", label, yardstick.usual,
		one.usual, one.usual/yardstick.usual, one.rate()/yardstick.rate(), two.usual, fuzzer.usual, two.usual/fuzzer.usual, two.rate()/fuzzer.rate(),
		two.distinctRate(), fuzzer.distinctRate(), two.distinctRate()/fuzzer.distinctRate())
}

// startup is the median time from starting a server to its answer to initialize.
func (b *bench) startup(server []string) float64 {
	var times []float64
	for range 7 {
		s := b.measure(nil, nil, append([]string{b.self, "bare", "0s"}, server...)...)
		times = append(times, must.Get(strconv.ParseFloat(strings.TrimSpace(s.Stdout), 64)))
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func (b *bench) latency() {
	server := b.servers["go-sdk"]
	startup, memoryStartup := b.startup(server), b.startup([]string{b.memory})
	healthy, quick := b.run(nil, server, ""), b.run(nil, []string{b.memory}, "")
	crashing, hanging := b.run([]string{"TROUBLE=crash"}, server, ""), b.run([]string{"TROUBLE=hang"}, server, "")
	fmt.Printf("\nfirst finding: %.0f ms; five start-ups plus 200 ms are %.0f ms\n", 1000*crashing.FirstFinding, 5000*startup+200)
	fmt.Printf("quick run on server-memory: %.1f s, %.0f start-ups of %.0f ms; %d MB\n", quick.Seconds, quick.Seconds/memoryStartup, 1000*memoryStartup, quick.PeakMB)
	fmt.Printf("quick run on go-sdk: %.1f s; crashing on a common input: %.1f s (%.1f times); hanging: %.1f s (%.1f times, one 5 s timeout aside)\n",
		healthy.Seconds, crashing.Seconds, crashing.Seconds/healthy.Seconds, hanging.Seconds, (hanging.Seconds-5)/healthy.Seconds)
}

func (b *bench) scaling() {
	fmt.Println("\n| grown tenfold | before, s | after, s | ratio | before, MB | after, MB |\n|---|--:|--:|--:|--:|--:|")
	server := b.servers["go-sdk"]
	compare := func(what string, small, large sample) {
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %d | %d |\n", what, small.Seconds, large.Seconds, large.Seconds/small.Seconds, small.PeakMB, large.PeakMB)
	}
	with := func(variable string) sample { return b.run([]string{variable}, server, "--duration-ms 600000") }
	compare("cases, 20,000 to 200,000", b.run(nil, server, "--profile standard"), b.run(nil, server, "--profile deep"))
	compare("tools, 200 to 2,000", with("TOOLS=200"), with("TOOLS=2000"))
	compare("result size, 20 to 200 kB", with("PAYLOAD=20000"), with("PAYLOAD=200000"))
}

// busy looks for false alarms that only a starved machine provokes.
func (b *bench) busy() {
	const script = `for core in $(seq $((2 * $(nproc)))); do while :; do :; done >/dev/null 2>&1 & done
for seed in $(seq 20); do "$1" run --seed "$seed" --allow-tool '*' -- "$1" lab | tail -n 1; done`
	output := b.measure(nil, nil, "sh", "-c", script, "sh", b.shakedown).Stdout
	fmt.Printf("\nwith every core busy twice over, %d of 20 runs on the correct lab gave no finding\n", strings.Count(output, "No findings"))
}

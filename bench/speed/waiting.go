package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var earlier = flag.String("earlier", "", "a binary of an earlier release, to compare the default run with")

// defaultRun is what a plain `shakedown run` cost and found.
type defaultRun struct {
	seconds      float64
	ServerStarts int
	Findings     []struct{ ID string }
}

func (b *bench) defaultRun(binary string, server []string) defaultRun {
	const script = `"$@" >/dev/null; cat out/run.json out/findings.json`
	s := b.measure(nil, nil, slices.Concat([]string{"sh", "-c", script, "sh", binary, "run", "--seed", "1", "--report-dir", "out", "--"}, server)...)
	var run struct{ ServerStarts int }
	var found struct{ Findings []struct{ ID string } }
	files := json.NewDecoder(strings.NewReader(s.Stdout))
	must.Get(0, files.Decode(&run))
	must.Get(0, files.Decode(&found))
	return defaultRun{seconds: s.Seconds, ServerStarts: run.ServerStarts, Findings: found.Findings}
}

// waiting measures the default run from start to end.
func (b *bench) waiting() {
	for _, server := range []struct {
		name    string
		command []string
	}{
		{"server-memory", []string{b.memory}},
		{"mcp-server-time", []string{filepath.Join(must.Get(peers.PyPI(peers.PythonPackages...)), "bin", "mcp-server-time")}},
		{"go-sdk hello", must.Get(peers.Hello("go-sdk"))},
	} {
		now := b.defaultRun(b.shakedown, server.command)
		fmt.Printf("%s: %.1f s, %d starts", server.name, now.seconds, now.ServerStarts)
		if *earlier != "" {
			before := b.defaultRun(*earlier, server.command)
			lost := slices.DeleteFunc(before.Findings, func(f struct{ ID string }) bool { return slices.Contains(now.Findings, f) })
			fmt.Printf("; earlier %.1f s, %d starts; ratio %.2f; findings lost: %v", before.seconds, before.ServerStarts, now.seconds/before.seconds, lost)
		}
		fmt.Println()
	}
}

// wholeCommand sets a fuzz command on the default revision, with its start and its report, against the bare client:
// its whole command for as many calls, and its median second.
func (b *bench) wholeCommand() {
	const calls, turns = "20000", 3
	fuzz := strings.Fields("fuzz --seed 1 --inherit-env --mode tools --phase realistic --runs " + calls + " --")
	for _, name := range []string{"go-sdk", "Node", "Python"} {
		bare := func(limit string) sample {
			return b.measure(nil, nil, slices.Concat([]string{b.self, "bare", limit}, b.servers[name])...)
		}
		var ofWhole, ofSteady []float64
		for range turns {
			whole := bare(calls).rate()
			ours := b.measure(nil, nil, slices.Concat([]string{b.shakedown}, fuzz, b.servers[name])...).rate()
			ofWhole, ofSteady = append(ofWhole, ours/whole), append(ofSteady, ours/bare(fmt.Sprint(steadyTurn, "s")).usual)
		}
		slices.Sort(ofWhole)
		slices.Sort(ofSteady)
		fmt.Printf("fuzz on %s: %.2f of the bare client's whole command, %.2f of its median second\n", name, ofWhole, ofSteady)
	}
}

// peakMemory measures Shakedown's own, where answers are large or tools many.
func (b *bench) peakMemory() {
	for _, env := range []string{"TOOLS=10 PAYLOAD=1000000", "TOOLS=10 PAYLOAD=10000000", "TOOLS=3000"} {
		fmt.Printf("%s: %d MB\n", env, b.run(strings.Fields(env), b.servers["go-sdk"], "").PeakMB)
	}
}

// Command coverage compares the lines that equal runs reach with coverage feedback and without.
// It fails unless, on both servers, most runs with feedback reach more than the best run without.
package main

import (
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var (
	cases = flag.Int("cases", 1000, "the budget of each run")
	seeds = flag.Int("seeds", 5, "the number of runs of each kind")
)

func main() {
	flag.Parse()
	binary, err := peers.Shakedown()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("| provider | feedback | lines reached in %d cases, by seed |\n|---|---|---|\n", *cases)
	for _, provider := range peers.CoverageProviders {
		reached := map[bool][]int{}
		for _, feedback := range []bool{false, true} {
			for seed := 1; seed <= *seeds; seed++ {
				lines, err := measure(binary, provider, feedback, seed)
				if err != nil {
					log.Fatal(err)
				}
				reached[feedback] = append(reached[feedback], lines)
			}
			fmt.Printf("| %s | %v | %v |\n", provider, feedback, reached[feedback])
		}
		if slices.Sort(reached[true]); reached[true][(*seeds-1)/2] <= slices.Max(reached[false]) {
			log.Fatalf("feedback from %s reached nothing more", provider)
		}
	}
}

func measure(binary, provider string, feedback bool, seed int) (int, error) {
	server, err := peers.Quote(provider)
	if err != nil {
		return 0, err
	}
	jail, err := peers.NewJail()
	if err != nil {
		return 0, err
	}
	defer func() { _ = jail.Close() }()
	// The time limit is out of reach, so that both kinds of run get all their cases.
	result, err := jail.Run(10*time.Minute, slices.Concat([]string{binary, "fuzz", "--mode", "tools", "--report-dir", "report", "--seed", strconv.Itoa(seed),
		"--cases", strconv.Itoa(*cases), "--duration-ms", "500000", "--spec", "2025-11-25", "--rule", "crash.*",
		"--coverage", provider, "--coverage-feedback=" + strconv.FormatBool(feedback), "--"}, server)...)
	if err != nil {
		return 0, err
	}
	if result.Code > 1 {
		return 0, fmt.Errorf("exit %d: %s", result.Code, result.Stderr)
	}
	var run struct{ Coverage struct{ LinesReached int } }
	err = recipe.ReadJSON(filepath.Join(jail.Dir, "report", "run.json"), &run)
	return run.Coverage.LinesReached, err
}

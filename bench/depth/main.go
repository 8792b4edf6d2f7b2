// Command depth gives each of the lab's deep defects a standard run on many seeds, and counts how
// often it is found and shrunk to its minimum. It fails if that is under 19 times in 20 for any.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
)

var (
	seeds    = flag.Int("seeds", 20, "the number of runs of each defect")
	together = flag.Bool("together", false, "put all defects in one server, so that they share a run's budget")
)

// score holds the cases that each run took to find a defect, and how many of its reproducers were the smallest.
type score struct {
	cases    []int
	smallest int
}

func main() {
	labtest.ServeIfAsked()
	flag.Parse()
	defects := slices.DeleteFunc(labtest.DeepDefects(), func(d *lab.Defect) bool { return flag.NArg() > 0 && !slices.Contains(flag.Args(), d.Name) })
	if len(defects) == 0 || *seeds < 1 {
		log.Fatal("nothing to run; the arguments are names of deep defects")
	}
	size, passed := 1, true
	if *together {
		size = len(defects)
	}
	fmt.Printf("| defect | found, of %d seeds | at its minimum | cases, median | cases, most |\n|---|---|---|---|---|\n", *seeds)
	for group := range slices.Chunk(defects, size) {
		scores, clean := measure(group)
		for i, s := range scores {
			slices.Sort(s.cases)
			median, most := 0, 0
			if len(s.cases) > 0 {
				median, most = s.cases[len(s.cases)/2], s.cases[len(s.cases)-1]
			}
			fmt.Printf("| %s | %d | %d | %d | %d |\n", group[i].Name, len(s.cases), s.smallest, median, most)
			passed = passed && clean && s.smallest*20 >= *seeds*19
		}
	}
	if !passed {
		log.Fatal("a defect was missed too often, or something else was reported")
	}
}

func measure(defects []*lab.Defect) (scores []score, clean bool) {
	scores, clean = make([]score, len(defects)), true
	for seed := 1; seed <= *seeds; seed++ {
		catches, strays, err := labtest.Hunt(context.Background(), uint64(seed), 0, defects...)
		if err != nil {
			log.Fatal(err)
		}
		for _, f := range strays {
			clean = false
			log.Printf("seed %d also reported %s: %s", seed, f.RuleID, f.Message)
		}
		for i, d := range defects {
			catch, found := catches[d.Name]
			if !found {
				continue
			}
			if scores[i].cases = append(scores[i].cases, catch.Cases); slices.Equal(catch.Steps, d.Smallest) {
				scores[i].smallest++
			} else {
				log.Printf("seed %d shrank %s only to %.200q", seed, d.Name, catch.Steps[:min(len(catch.Steps), 8)])
			}
		}
	}
	return scores, clean
}

// Command survey runs Shakedown on published servers, each in a jail, and prints the table of docs/benchmarks.md.
//
//	go run ./survey [-out DIR] [-jobs N] [-install] [-no-replay] [NAME...]
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const runLimit = 6 * time.Minute

// watched runs a command, then lists what is still alive in the jail beside the shell and its timeout.
const watched = `"$@"; code=$?; sleep 0.2
for p in /proc/[0-9]*; do
  case ${p#/proc/} in 1|$$) ;; *) grep -qs '^State:.[RSD]' $p/status && tr '\0' ' ' <$p/cmdline && echo ;; esac
done >left-running; exit $code`

var (
	out         = flag.String("out", filepath.Join(os.TempDir(), "shakedown-survey"), "keep each server's report in this folder")
	jobs        = flag.Int("jobs", 1, "servers to test at once")
	installOnly = flag.Bool("install", false, "install the servers, and test none")
	noReplay    = flag.Bool("no-replay", false, "do not replay the reproducers")
	tableOnly   = flag.Bool("table", false, "print the table of the reports already in -out")
)

// row is what the survey learned of one server.
type row struct {
	Exit        int
	Seconds     float64
	LeftRunning string
	NotReplayed []string
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := survey(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func survey(names []string) error {
	root, err := peers.Root()
	if err != nil {
		return err
	}
	here := filepath.Join(root, "bench", "survey")
	var servers []*recipe.Server
	if err := recipe.ReadJSON(filepath.Join(here, "servers.json"), &servers); err != nil {
		return err
	}
	servers = slices.DeleteFunc(servers, func(s *recipe.Server) bool { return len(names) > 0 && !slices.Contains(names, s.Name) })
	if *tableOnly {
		return printTable(servers)
	}
	shakedown, err := peers.Shakedown()
	if err != nil {
		return err
	}
	failures, slots := make([]error, len(servers)), make(chan struct{}, *jobs)
	var running sync.WaitGroup
	for i, server := range servers {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			err := server.Install(filepath.Join(here, "servers"))
			if err == nil && !*installOnly {
				err = test(shakedown, server)
			}
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", server.Name, err)
			}
		})
	}
	running.Wait()
	if !*installOnly {
		failures = append(failures, printTable(servers))
	}
	return errors.Join(failures...)
}

func test(shakedown string, server *recipe.Server) error {
	jail, err := peers.NewJail()
	if err != nil {
		return err
	}
	defer func() { _ = jail.Close() }()
	if err := server.Prepare(jail); err != nil {
		return err
	}
	result, err := jail.Run(runLimit, slices.Concat([]string{"sh", "-c", watched, "sh", shakedown, "run", "--seed", "1", "--report-dir", "report"}, server.TargetFlags(jail))...)
	if err != nil {
		return err
	}
	report, kept := filepath.Join(jail.Dir, "report"), filepath.Join(*out, server.Name)
	left, _ := os.ReadFile(filepath.Join(jail.Dir, "left-running")) // absent only if the run was killed, which Exit shows
	r := row{Exit: result.Code, Seconds: result.Took.Seconds(), LeftRunning: strings.TrimSpace(string(left))}
	findings, _ := recipe.Findings(report) // absent if the server would not start, which Exit shows
	for _, f := range findings {
		if *noReplay {
			break
		}
		if code, err := server.Replay(jail, shakedown, filepath.Join(report, f.Reproducer)); err != nil || code != 1 {
			r.NotReplayed = append(r.NotReplayed, f.RuleID+" "+f.ID)
		}
	}
	log.Printf("%-20s exit %d in %3.0f s, %d findings; not replayed: %v; left running: %q", server.Name, r.Exit, r.Seconds, len(findings), r.NotReplayed, r.LeftRunning)
	summary, err := json.Marshal(r)
	return errors.Join(err, os.RemoveAll(kept), os.CopyFS(kept, os.DirFS(report)),
		os.WriteFile(filepath.Join(kept, "output.txt"), []byte(result.Stdout+result.Stderr), 0o644),
		os.WriteFile(filepath.Join(kept, "survey.json"), summary, 0o644))
}

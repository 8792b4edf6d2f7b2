// Command trial runs `shakedown run --all-tools` on a batch of published servers, each in a jail and with no more
// than its README demands. It counts what was reached and found, but names no server, since some findings are open flaws.
//
//	go run ./trial [-batch N] [-out DIR] [-binary FILE] [-jobs N] [-install] [-no-replay] [-table] [-rivals DIR] [NAME...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var (
	batch       = flag.Int("batch", 0, "test only this batch")
	rivals      = flag.String("rivals", "", "run other tools instead, and keep their reports in this folder")
	examination = recipe.ExaminationFlags("trial")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := trial(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func trial(names []string) error {
	root, err := peers.Root()
	if err != nil {
		return err
	}
	var entries []struct {
		recipe.Server
		Batch int
	}
	if err := recipe.ReadJSON(filepath.Join(root, "bench", "trial", "servers.json"), &entries); err != nil {
		return err
	}
	var servers []*recipe.Server
	for _, entry := range entries {
		inBatch, named := *batch == 0 || entry.Batch == *batch, len(names) == 0 || slices.Contains(names, entry.Name)
		if inBatch && named {
			entry.AllTools = true
			servers = append(servers, &entry.Server)
		}
	}
	if *rivals != "" {
		return runRivals(servers, *rivals)
	}
	err = examination.Run(servers, "")
	if examination.InstallOnly {
		return err
	}
	return errors.Join(err, printTotals(servers))
}

// storedRun is what the totals need of run.json.
type storedRun struct {
	Server struct{ Tools []struct{} }
	Tools  []struct {
		Name                     string
		Successes, UpstreamCalls int
	}
}

func (r storedRun) reached() int {
	names := map[string]bool{}
	for _, tool := range r.Tools {
		if tool.Successes+tool.UpstreamCalls > 0 {
			names[tool.Name] = true
		}
	}
	return len(names)
}

func printTotals(servers []*recipe.Server) error {
	var reported, tools, reached, withOwn, notReplayed int
	severities := map[string]int{}
	for _, server := range servers {
		var run storedRun
		findings, outcome, err := examination.Read(server, &run)
		if err != nil {
			continue
		}
		reported++
		tools, reached, notReplayed = tools+len(run.Server.Tools), reached+run.reached(), notReplayed+len(outcome.NotReplayed)
		for _, f := range findings {
			severities[f.Severity]++
		}
		if slices.ContainsFunc(findings, func(f recipe.Finding) bool { return f.Layer == "server" && f.Severity != "info" }) {
			withOwn++
		}
	}
	_, err := fmt.Printf("%d of %d servers gave a report, %d with a finding above info in their own code. %d of %d tools were reached.\n"+
		"%d high, %d medium, %d low and %d info findings; %d reproducers did not replay.\n", reported, len(servers), withOwn, reached, tools,
		severities["high"], severities["medium"], severities["low"], severities["info"], notReplayed)
	return err
}

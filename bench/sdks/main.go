// Command sdks learns which findings each official SDK causes by itself, from a hello server on each of
// several releases, and writes the table that internal/output/sdk embeds.
//
//	go run ./sdks [-out DIR] [-shakedown BINARY] [VERSION...]
//
// The table is made of every report in -out, so one release can be measured again alone.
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
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// The times are long, so that a busy machine adds no finding and loses none.
const (
	runLimit = 20 * time.Minute
	runFlags = "run --seed 1 --cases 1000 --duration-ms 1000000 --timeout 30 --report-dir report --"
)

var (
	out       = flag.String("out", filepath.Join(os.TempDir(), "shakedown-sdks"), "keep each release's report in this folder")
	shakedown = flag.String("shakedown", "", "the binary to run (default: built from this checkout)")
)

// release is a row of the table.
type release struct {
	SDK     string `json:"sdk"`
	Version string `json:"version"`
	// Findings gives the rule of each finding, by its id.
	Findings map[string]string `json:"findings"`
	// Passed are the rules that passed here, of those that fail in some release.
	Passed []string `json:"passed"`
}

// releases lists those of each SDK from the oldest.
var releases = []*release{
	{SDK: "TypeScript", Version: "1.17.5"}, {SDK: "TypeScript", Version: "1.26.0"}, {SDK: "TypeScript", Version: "1.32.3"},
	{SDK: "TypeScript", Version: "2.6.0"},
	{SDK: "Python", Version: "1.30.0"}, {SDK: "Python", Version: "2.4.1"},
	{SDK: "Go", Version: "1.9.1"},
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	root := must.Get(peers.Root())
	if *shakedown == "" {
		*shakedown = must.Get(peers.Shakedown())
	}
	for _, r := range releases {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), r.Version) {
			continue
		}
		if err := r.measure(must.Get(r.hello(root))); err != nil {
			log.Fatalf("%s %s: %v", r.SDK, r.Version, err)
		}
	}
	text := must.Get(json.MarshalIndent(table(), "", "  "))
	if err := os.WriteFile(filepath.Join(root, "internal", "output", "sdk", "releases.json"), append(text, '\n'), 0o644); err != nil {
		log.Fatal(err)
	}
}

func (r *release) hello(root string) ([]string, error) {
	switch r.SDK + " " + r.Version[:1] {
	case "TypeScript 1":
		script := filepath.Join(root, "interop", "servers", "hello-typescript-1.mjs")
		return peers.NodeScript(script, "@modelcontextprotocol/sdk@"+r.Version, "zod@3.25.76")
	case "TypeScript 2":
		script := filepath.Join(root, "interop", "servers", "hello-typescript-2.mjs")
		return peers.NodeScript(script, "@modelcontextprotocol/server@"+r.Version, "zod@4.6.7")
	case "Python 1":
		return peers.PythonScript(filepath.Join(root, "bench", "sdks", "servers", "hello_python_1.py"), "mcp=="+r.Version)
	case "Python 2":
		return peers.PythonScript(filepath.Join(root, "interop", "servers", "hello_python.py"), "mcp=="+r.Version)
	}
	return peers.Hello("go-sdk") // at the version of interop/go.mod
}

func (r *release) report() string { return filepath.Join(*out, r.SDK+"-"+r.Version) }

func (r *release) measure(server []string) error {
	jail := must.Get(peers.NewJail())
	defer func() { _ = jail.Close() }()
	result := must.Get(jail.Run(runLimit, slices.Concat([]string{*shakedown}, strings.Fields(runFlags), server)...))
	if result.Code > 1 {
		return fmt.Errorf("exit %d: %s", result.Code, result.Stderr)
	}
	log.Printf("%s %s: a report of %d lines", r.SDK, r.Version, strings.Count(result.Stdout, "\n"))
	return errors.Join(os.RemoveAll(r.report()), os.CopyFS(r.report(), os.DirFS(filepath.Join(jail.Dir, "report"))))
}

// table leaves out what is found in the hello server's own tool, which no other server has.
func table() (measured []*release) {
	failing := map[string]bool{}
	for _, r := range releases {
		var stored struct {
			Findings []struct{ ID, RuleID, Tool string }
			Rules    []struct{ ID, Outcome string }
		}
		for _, name := range []string{"findings.json", "run.json"} {
			if err := recipe.ReadJSON(filepath.Join(r.report(), name), &stored); err != nil {
				log.Printf("left out: %v", err)
			}
		}
		if stored.Rules == nil {
			continue
		}
		r.Findings, measured = map[string]string{}, append(measured, r)
		for _, f := range stored.Findings {
			if f.Tool == "" {
				r.Findings[f.ID], failing[f.RuleID] = f.RuleID, true
			}
		}
		for _, rule := range stored.Rules {
			if rule.Outcome == "passed" {
				r.Passed = append(r.Passed, rule.ID)
			}
		}
	}
	for _, r := range measured {
		r.Passed = slices.DeleteFunc(r.Passed, func(id string) bool { return !failing[id] })
	}
	return measured
}

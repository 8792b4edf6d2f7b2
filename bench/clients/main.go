// Command clients prints, as a Markdown table, what the official SDKs' clients do under each fault of wrap.
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const weather = "get-structured-content"

// steps list the tools, make the call that meets the fault, and then one that shows whether the session lives.
var steps = []peers.Step{{}, {Tool: weather, Arguments: map[string]any{"location": "Chicago"}}, {Tool: "echo", Arguments: map[string]any{"message": "hello"}}, {}}

var (
	onStdio = []string{"latency:seconds=1", "timeout", "error", "malformed", "truncate", "oversized", "corrupt", "duplicate",
		"reorder:seconds=1", "wrong_id", "disconnect", "drop_tool:name=" + weather, "change_tool:name=" + weather}
	onHTTP = []string{"rate_limit", "http_status", "session_expired"}
)

type drill struct {
	shakedown, everything string
	seconds               float64
}

func main() {
	seconds := flag.Float64("timeout", 4, "the clients' timeout, in seconds")
	flag.Parse()
	d := drill{must.Get(peers.Shakedown()), filepath.Join(must.Get(peers.NPM(peers.NodePackages...)), "node_modules", ".bin", "mcp-server-everything"), *seconds}
	faults := slices.Concat(onStdio, onHTTP)
	if flag.NArg() > 0 {
		faults = flag.Args()
	}
	columns := make([]chan string, len(peers.ClientSDKs))
	for i, sdk := range peers.ClientSDKs {
		columns[i] = make(chan string, len(faults))
		go func() {
			client := must.Get(peers.Client(sdk))
			truth, _ := d.run(client, "")
			if len(truth) < len(steps) {
				log.Fatalf("the %s client fails without any fault", sdk)
			}
			for _, fault := range faults {
				outcomes, reactions := d.run(client, fault)
				columns[i] <- describe(fault, truth, outcomes, reactions)
			}
		}()
	}
	fmt.Printf("| fault | %s |\n|%s\n", strings.Join(peers.ClientSDKs, " | "), strings.Repeat("---|", len(columns)+1))
	for _, fault := range faults {
		fmt.Printf("| `%s` |", strings.Split(fault, ":")[0])
		for _, column := range columns {
			fmt.Printf(" %s |", <-column)
		}
		fmt.Println()
	}
}

func (d drill) run(client []string, fault string) (outcomes []peers.Outcome, reactions []string) {
	jail := must.Get(peers.NewJail())
	defer func() { _ = jail.Close() }()
	wrap := []string{d.shakedown, "wrap", "--seed", "1", "--journal", "journal.jsonl", "--faults", fault}
	if !strings.Contains(fault, "_tool") {
		wrap = append(wrap, "--tool", weather, "--nth", "1")
	}
	drive := peers.Drive{Client: client, Seconds: d.seconds, Steps: steps, Server: append(wrap, "--", d.everything)}
	if slices.Contains(onHTTP, fault) {
		drive.Beside, drive.Server = append(wrap, "--listen", peers.Port, "--", d.everything), []string{"http://127.0.0.1:" + peers.Port + "/mcp"}
	}
	outcomes, _, err := jail.Drive(drive)
	var summary struct {
		Faults []struct{ Reactions []struct{ Reaction string } }
	}
	report := must.Get(jail.Run(time.Minute, d.shakedown, "report", "journal.jsonl", "--format", "json"))
	if err := cmp.Or(err, json.Unmarshal([]byte(report.Stdout), &summary)); err != nil {
		log.Fatal(err)
	}
	for _, each := range summary.Faults {
		for _, e := range each.Reactions {
			reactions = append(reactions, e.Reaction)
		}
	}
	return outcomes, reactions
}

func describe(fault string, truth, got []peers.Outcome, reactions []string) string {
	if len(got) < len(steps) {
		return "the client itself ends"
	}
	failure := strings.ToLower(got[1].Error)
	var parts []string
	switch {
	case strings.Contains(failure, "timed out") || strings.Contains(failure, "deadline exceeded"):
		parts = append(parts, "times out")
	case failure != "":
		parts = append(parts, "raises an error")
	case got[1].Text == truth[1].Text:
		parts = append(parts, "right result")
	default:
		parts = append(parts, "**returns the changed result**")
	}
	for _, reaction := range []struct{ name, words string }{{"cancelled", "cancels"}, {"reconnected", "opens a new session"}, {"retried", "retries"}} {
		if slices.Contains(reactions, reaction.name) && !strings.Contains(fault, "_tool") {
			parts = append(parts, reaction.words)
		}
	}
	if strings.Contains(fault, "_tool") && got[3].Text != truth[3].Text {
		parts = append(parts, "hands on the changed list")
	}
	if got[2] != truth[2] {
		parts = append(parts, "**the next call fails**")
	}
	return strings.Join(parts, ", ")
}

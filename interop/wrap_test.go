package interop

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

func TestSDKClientsWorkThroughWrapAsTheyDoDirectly(t *testing.T) {
	everything := reference(t, "everything")
	steps := []peers.Step{{},
		{Tool: "echo", Arguments: map[string]any{"message": "Zoë <&> 雪\n" + strings.Repeat("long ", 20_000)}},
		{Tool: "get-structured-content", Arguments: map[string]any{"location": "Chicago"}},
		{Tool: "get-sum", Arguments: map[string]any{"a": "no number"}},
		{Tool: "trigger-sampling-request", Arguments: map[string]any{"prompt": "hello"}},
		{Tool: "trigger-long-running-operation", Arguments: map[string]any{"duration": 0.1, "steps": 2}}}
	wrap := []string{shakedown(t), "wrap", "--journal", "journal.jsonl"}
	routes := map[string]peers.Drive{
		"unread": {Server: []string{shakedown(t), "wrap", "--", everything}},
		"stdio":  {Server: slices.Concat(wrap, []string{"--", everything})},
		"listen": {Server: []string{jailURL}, Beside: slices.Concat(wrap, []string{"--listen", peers.Port, "--", everything})},
		"url":    {Server: slices.Concat(wrap, []string{"--url", jailURL}), Beside: []string{"env", "PORT=" + peers.Port, everything, "streamableHttp"}},
	}
	for _, sdk := range peers.ClientSDKs {
		t.Run(sdk, func(t *testing.T) {
			t.Parallel()
			jail, client := newJail(t), must(peers.Client(sdk))(t)
			drive := func(name string, d peers.Drive) []peers.Outcome {
				d.Client, d.Seconds, d.Steps = client, 60, steps
				outcomes, result, err := jail.Drive(d)
				if err != nil || result.Code != 0 || len(outcomes) != len(steps) {
					t.Fatalf("%s: %v, exit %d after %d steps\n%s", name, err, result.Code, len(outcomes), result.Stderr)
				}
				return outcomes[1:] // the server adds tools while the first listing is under way
			}
			direct := drive("direct", peers.Drive{Server: []string{everything}})
			if !strings.Contains(direct[3].Text, "sampled") {
				t.Fatalf("the server's own request went unanswered: %+v", direct[3])
			}
			for name, route := range routes {
				if got := drive(name, route); !slices.Equal(got, direct) {
					t.Errorf("%s: got %.200q, and directly %.200q", name, got, direct)
				}
			}
			var summary struct {
				Runs, Messages int
				Findings       []finding
			}
			inJail(t, jail, "report", "journal.jsonl", "--format", "json", "--out", "summary.json")
			readJSON(t, filepath.Join(jail.Dir, "summary.json"), &summary)
			if summary.Runs != 3 || summary.Messages < 3*2*len(steps) || len(summary.Findings) > 0 {
				t.Errorf("the journal of a sound server shows %+v", summary)
			}
		})
	}
}

func TestScanAgreesWithMCPDrill(t *testing.T) {
	// Without jsonschema, mcp-drill calls every schema vacuous.
	drill := filepath.Join(must(peers.PyPI("mcp-drill==0.0.1", "jsonschema==4.26.0"))(t), "bin", "mcp-drill")
	// The values are ours. server-everything lists two more tools to a client that declares sampling and elicitation.
	// For a $ref to an object in mcp-server-time, mcp-drill puts a string, and takes the type error for enforcement.
	differences := map[string]map[string]any{
		"everything": {"n_tools": 15, "output_schema_coverage": 1.0 / 15},
		"time":       {"enforceable_output_schemas": 0, "vacuous_output_schemas": 2, "enforceable_rate": 0, "corruption_acceptance_rate": 1},
	}
	for _, name := range []string{"everything", "filesystem", "memory", "time"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			jail := newJail(t)
			server := []string{"--", reference(t, name)}
			if name == "filesystem" {
				server = append(server, jail.Scratch())
			}
			scan := func(words ...string) (card map[string]any) {
				result := must(jail.Run(time.Minute, append(words, server...)...))(t)
				if err := json.Unmarshal([]byte(result.Stdout), &card); err != nil {
					t.Fatalf("%v\n%s", err, result.Stderr)
				}
				return card
			}
			theirs, ours := scan(drill, "scan", "--json"), scan(shakedown(t), "scan", "--json", "--spec", "2025-06-18")
			maps.Copy(theirs, differences[name])
			for key, want := range theirs {
				got, present := ours[key]
				if a, b := must(json.Marshal(got))(t), must(json.Marshal(want))(t); !present || key != "tool_version" && string(a) != string(b) {
					t.Errorf("%s is %s, want %s", key, a, b)
				}
			}
		})
	}
}

package interop

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

var realisticCases = flag.Int("realistic-cases", 1200, "the budget of each run that measures realistic calls")

// destructive are the tools of the reference servers that only their exact name allows.
var destructive = map[string][]string{
	"filesystem": {"write_file", "edit_file", "move_file"},
	"memory":     {"delete_entities", "delete_observations", "delete_relations"},
}

type fuzzRun struct {
	Server struct {
		Tools []struct {
			Name        string
			InputSchema *jsonschema.Schema
		}
	}
	Tools []struct {
		Name      string
		Successes int
	}
}

// The calls are read from the wire, and judged by another validator than Shakedown's.
func TestRealisticCallsAreValidAndDistinct(t *testing.T) {
	for _, name := range []string{"everything", "filesystem", "memory", "time"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run, calls := fuzzReference(t, name)
			all, valid, open, distinct := 0, 0, 0, 0
			for _, tool := range run.Server.Tools {
				validator := must(tool.InputSchema.Resolve(nil))(t)
				for _, arguments := range calls[tool.Name] {
					var value any
					if all++; json.Unmarshal([]byte(arguments), &value) == nil && validator.Validate(value) == nil {
						valid++
					}
				}
				if allowsManyValues(tool.InputSchema) {
					open, distinct = open+len(calls[tool.Name]), distinct+len(slices.Compact(slices.Sorted(slices.Values(calls[tool.Name]))))
				}
			}
			t.Logf("%d of %d calls are valid; %d of %d are distinct (%d%%)", valid, all, distinct, open, 100*distinct/max(1, open))
			if open < *realisticCases/2 || valid*100 < all*99 || distinct*100 < open*80 {
				t.Error("want 99% valid and 80% distinct")
			}
			for _, row := range run.Tools {
				if name == "filesystem" && (row.Successes == 0 || len(run.Tools) != len(run.Server.Tools)) {
					t.Errorf("%d of %d tools were called, and %s succeeded %d times", len(run.Tools), len(run.Server.Tools), row.Name, row.Successes)
				}
			}
		})
	}
}

// fuzzReference plays the realistic phase on a reference server, and returns the arguments that each tool was sent.
func fuzzReference(t *testing.T, name string) (run fuzzRun, calls map[string][]string) {
	jail := newJail(t)
	args := []string{"--mode", "tools", "--phase", "realistic", "--spec", "2025-11-25", "--rule", "crash.*", "--cases", strconv.Itoa(*realisticCases),
		"--duration-ms", "280000", "--env", "MEMORY_FILE_PATH=" + filepath.Join(jail.Dir, "memory.json"), "--deny-tool", "gzip-file-as-resource", "--allow-tool", "*"}
	for _, tool := range destructive[name] {
		args = append(args, "--allow-tool", tool)
	}
	if args = append(args, "--", "sh", "-c", `tee -a sent | "$@"`, "sh", reference(t, name)); name == "filesystem" {
		args = append(args, jail.Scratch())
	}
	readJSON(t, filepath.Join(campaign(t, jail, "fuzz", args...).Dir, "run.json"), &run)
	calls = map[string][]string{}
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(jail.Dir, "sent")))(t)) {
		var message struct {
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		if json.Unmarshal(line, &message) == nil && message.Method == "tools/call" {
			calls[message.Params.Name] = append(calls[message.Params.Name], string(message.Params.Arguments))
		}
	}
	return run, calls
}

// allowsManyValues says whether a schema has a text, an array or a number without a list or an upper bound.
func allowsManyValues(schema *jsonschema.Schema) bool {
	for _, member := range schema.Properties {
		if member.Type != "boolean" && member.Enum == nil && member.Maximum == nil {
			return true
		}
	}
	return false
}

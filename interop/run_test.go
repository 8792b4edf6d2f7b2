package interop

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

func expectSound(t *testing.T, jail *peers.Jail, args ...string) outcome {
	t.Helper()
	o := campaign(t, jail, "run", append([]string{"--cases", "400", "--confirmations", "1"}, args...)...)
	if o.Code != 0 {
		t.Errorf("a sound server must exit 0:\n%s", o.Stdout)
	}
	return o
}

func TestHelloServersAreSound(t *testing.T) {
	for _, sdk := range peers.HelloSDKs {
		// One revision each: the tests of conformance cover the others.
		flags := []string{"--spec", "2025-11-25"}
		if sdk == "typescript-2" {
			flags[1] = "2026-07-28"
		}
		t.Run(sdk+"/stdio", func(t *testing.T) {
			t.Parallel()
			expectSound(t, newJail(t), slices.Concat(flags, []string{"--"}, hello(t, sdk))...)
		})
		t.Run(sdk+"/http", func(t *testing.T) {
			t.Parallel()
			expectSound(t, newJail(t), slices.Concat(flags, []string{"--url", jailURL, "--"}, hello(t, sdk), []string{"http", peers.Port})...)
		})
	}
}

func TestReferenceServersAreSound(t *testing.T) {
	for _, name := range []string{"filesystem", "time"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			jail, args := newJail(t), []string{"--spec", "2025-11-25", "--", reference(t, name)}
			if name == "filesystem" {
				args = append(args, jail.Scratch())
			}
			expectSound(t, jail, args...)
		})
	}
}

// This one runs alone: on a starved machine, equal runs can count a finding's occurrences differently.
func TestEqualRunsAgreeAndTheirFindingsReplay(t *testing.T) {
	jail := newJail(t)
	var written [][]byte
	var last outcome
	for range 2 {
		last = expectSound(t, jail, "--spec", "2025-11-25", "--", reference(t, "memory"))
		written = append(written, must(os.ReadFile(filepath.Join(last.Dir, "findings.json")))(t))
	}
	if !bytes.Equal(written[0], written[1]) {
		t.Errorf("two runs with one seed differ:\n%s\n%s", written[0], written[1])
	}
	if !last.has("jsonrpc.invalid-request") {
		t.Errorf("this SDK drops invalid requests, and that was missed:\n%s", last.Stdout)
	}
	for _, f := range last.Findings {
		if replay := inJail(t, jail, "replay", filepath.Join(last.Dir, f.Reproducer)); replay.Code != 1 {
			t.Errorf("%s does not replay: exit %d: %s", f.RuleID, replay.Code, replay.Stderr)
		}
	}
}

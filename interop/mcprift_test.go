package interop

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// verdictsIn reads the verdicts, by id, of the evidence that a text begins with.
func verdictsIn(t *testing.T, text string) map[string]string {
	t.Helper()
	var record struct {
		Cases []struct {
			ID      string `json:"case_id"`
			Verdict string
		} `json:"contract_results"`
		Checks []struct {
			ID      string `json:"check_id"`
			Verdict string
			Passed  bool
		} `json:"oauth_checks"`
	}
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&record); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	verdicts := map[string]string{}
	for _, c := range record.Cases {
		verdicts[c.ID] = c.Verdict
	}
	for _, c := range record.Checks {
		verdicts[c.ID] = cmp.Or(c.Verdict, map[bool]string{true: "pass", false: "fail"}[c.Passed])
	}
	return verdicts
}

// bothRunners starts a lab, runs MCPRift and then Shakedown with the same arguments, and returns the
// verdicts of each on MCPRift's ids.
func bothRunners(t *testing.T, lab, arguments string) (theirs, ours map[string]string) {
	t.Helper()
	jail := newJail(t)
	jail.Env = []string{"RIFT=" + filepath.Join(must(peers.PyPI("mcprift==0.5.0", "mcp==2.0.0"))(t), "bin"), "OURS=" + shakedown(t), "URL=" + jailURL,
		"MCPRIFT_AUTH_TOKEN=mcprift-lab-alice", "MCPRIFT_BOB_TOKEN=mcprift-lab-bob",
		"MCPRIFT_INVALID_TOKEN=mcprift-lab-invalid", "MCPRIFT_EXPIRED_TOKEN=mcprift-lab-expired"}
	result := must(jail.Run(3*time.Minute, "bash", "-c", lab+" --port "+peers.Port+` >&2 &
		until (: </dev/tcp/127.0.0.1/`+peers.Port+`) 2>/dev/null; do kill -0 $! || exit; sleep 0.05; done
		$OURS auth init lab.json --lab --url $URL
		$RIFT/mcprift `+arguments+` --format json; echo "exit $?"
		$OURS auth `+arguments+` --format json; echo "exit $?"`))(t)
	var runs []map[string]string
	for rest := result.Stdout; len(runs) < 2; {
		var record, code string
		record, rest, _ = strings.Cut(rest, "\nexit ")
		code, rest, _ = strings.Cut(rest, "\n")
		verdicts := verdictsIn(t, record+result.Stderr)
		maps.DeleteFunc(verdicts, func(id, _ string) bool { return !strings.HasPrefix(id, "MCPRIFT-") })
		verdicts["exit"], runs = code, append(runs, verdicts)
	}
	return runs[0], runs[1]
}

func expectAgreement(t *testing.T, want, got map[string]string, cases int, flawed bool) {
	t.Helper()
	if !maps.Equal(want, got) || len(got) != cases+1 || slices.Contains(slices.Collect(maps.Values(got)), "fail") != flawed {
		t.Errorf("the verdicts differ, or are not the lab's:\n%v\n%v", want, got)
	}
}

func TestContractsGetMCPRiftsVerdictsOnBothLabs(t *testing.T) {
	// Flaws that fail different cases share a lab, since each start of Python costs seconds.
	for _, flaws := range [][]string{nil, {"anonymous-tool", "session-identity-crossover", "capability-visibility-leak"},
		{"expired-credential", "cross-user-resource", "prompt-access"}} {
		t.Run(cmp.Or(strings.Join(flaws, "+"), "correct"), func(t *testing.T) {
			t.Parallel()
			const run = "run lab.json --acknowledge-safe-actions"
			toggles := strings.Join(append([]string{""}, flaws...), " --vulnerable ")
			reference, oursOnTheirs := bothRunners(t, "$RIFT/python -m mcprift.lab"+toggles, run)
			theirsOnOurs, oursOnOurs := bothRunners(t, "$OURS lab auth"+toggles, run)
			for _, verdicts := range []map[string]string{oursOnTheirs, theirsOnOurs, oursOnOurs} {
				expectAgreement(t, reference, verdicts, 22, flaws != nil)
			}
		})
	}
}

func TestOAuthSuiteGetsMCPRiftsVerdictsOnItsLab(t *testing.T) {
	for name, toggles := range map[string]string{"correct": "", "flawed": " --vulnerable wrong-audience --vulnerable token-passthrough"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			theirs, ours := bothRunners(t, "$RIFT/python -m mcprift.oauth_lab"+toggles, "oauth-test $URL")
			expectAgreement(t, theirs, ours, 12, toggles != "")
		})
	}
}

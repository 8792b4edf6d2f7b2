package interop

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// conformFlows checks some areas alone. It wants exactly these rules to fail, and at least those to pass.
func conformFlows(t *testing.T, areas, failed, passed string, args ...string) {
	t.Helper()
	flags := []string{"--confirmations", "1"}
	for _, area := range strings.Fields(areas) {
		flags = append(flags, "--rule", area+".*")
	}
	o := campaign(t, newJail(t), "conform", append(flags, args...)...)
	var run struct {
		Rules []struct{ ID, Outcome string }
	}
	readJSON(t, filepath.Join(o.Dir, "run.json"), &run)
	outcomes := map[string][]string{}
	for _, r := range run.Rules {
		outcomes[r.Outcome] = append(outcomes[r.Outcome], r.ID)
	}
	if !slices.Equal(outcomes["failed"], strings.Fields(failed)) {
		t.Errorf("failed: %v, want %s\n%s", outcomes["failed"], failed, o.Stdout)
	}
	for _, id := range strings.Fields(passed) {
		if !slices.Contains(outcomes["passed"], id) {
			t.Errorf("%s did not pass\n%s", id, o.Stdout)
		}
	}
}

// Its SDK acknowledges a subscription to tasks that the tasks extension says must be refused.
func TestStatelessFlowsOnTheTypeScriptSDK(t *testing.T) {
	server := must(peers.NodeScript(filepath.Join("servers", "flows-typescript-2.mjs"), peers.NodePackages...))(t)
	for name, target := range map[string][]string{
		"stdio": slices.Concat([]string{"--"}, server),
		"http":  slices.Concat([]string{"--url", jailURL, "--"}, server, []string{"http", peers.Port}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conformFlows(t, "progress cancellation subscriptions mrtr elicitation sampling roots tasks", "tasks.ext-listen-needs-capability",
				"progress.increases subscriptions.id-tagged mrtr.missing-responses-reasked elicitation.url-request sampling.request-shape roots.unavailable-tolerated tasks.ext-get-payload",
				append([]string{"--spec", "2026-07-28"}, target...)...)
		})
	}
}

// Its SDK queues the response to a tasks/get that has related-task metadata, and uses other codes than -32601.
func TestCoreTasksOnTheReferenceServer(t *testing.T) {
	t.Parallel()
	conformFlows(t, "tasks", "tasks.forbidden-tool-32601 tasks.param-id-wins tasks.required-tool-32601",
		"tasks.cancel-sets-status tasks.result-blocks tasks.related-task-meta tasks.list-complete tasks.requestor-polling",
		"--spec", "2025-11-25", "--allow-tool", "simulate-research-query", "--allow-tool", "trigger-*-async", "--deny-tool", "gzip-file-as-resource",
		"--", reference(t, "everything"), "stdio")
}

package interop

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// apiClient returns the command of a server that wraps a web API with one HTTP client.
func apiClient(t *testing.T, client string) []string {
	switch client {
	case "go":
		return []string{must(peers.GoBuild(".", "./servers/apiclient"))(t)}
	case "fetch", "axios":
		packages := []string{"@modelcontextprotocol/sdk@1.32.3", "zod@4.6.7", "axios@1.23.0"}
		return append(must(peers.NodeScript("servers/api-client.mjs", packages...))(t), client)
	}
	packages := []string{"mcp==2.4.1", "httpx==0.29.0", "requests==2.34.2", "aiohttp==3.14.5"}
	return append(must(peers.PythonScript("servers/api_client.py", packages...))(t), client)
}

func TestEveryHTTPClientGivesTheSameFindingsWithoutConfinement(t *testing.T) {
	want := []string{"high injection.url get_user", "high upstream.failure-as-success search"}
	for _, client := range []string{"fetch", "axios", "httpx", "requests", "aiohttp", "go"} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			flags := []string{"--upstream", "fake", "--spec", "2025-11-25", "--cases", "150", "--confirmations", "1",
				"--rule", "upstream.failure-as-success", "--rule", "upstream.unsafe-retry", "--rule", "injection.url", "--"}
			o := campaign(t, newJail(t), "run", append(flags, apiClient(t, client)...)...)

			var got []string
			for _, f := range o.Findings {
				got = append(got, f.Severity+" "+f.RuleID+" "+f.Tool)
			}
			slices.Sort(got)
			if got = slices.Compact(got); !slices.Equal(got, want) {
				t.Errorf("got %q\n%s", got, o.Stdout)
			}
			// list_teams succeeds only once the shape of its answer is learned.
			var run struct {
				Tools []struct {
					Name                     string
					Successes, UpstreamCalls int
				}
			}
			readJSON(t, filepath.Join(o.Dir, "run.json"), &run)
			worked := map[string]bool{}
			for _, row := range run.Tools {
				if row.Successes > 0 && row.UpstreamCalls > 0 {
					worked[row.Name] = true
				}
			}
			if len(worked) != 3 {
				t.Errorf("want three tools that reach the stand-in and succeed: %+v", run.Tools)
			}
		})
	}
}

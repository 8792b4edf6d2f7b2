package interop

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// Leaks that show in different places share a server, since each start costs seconds. bench/isolation tries each alone.
func TestLeaksBetweenUsersOnTheThreeSDKs(t *testing.T) {
	for _, sdk := range peers.TenantSDKs {
		for _, leaks := range []string{"none", "read,history,update,session,read-only,cursor,task", "listed,search,delete,resume",
			"global,cache,resource,notify"} {
			t.Run(sdk+"/"+leaks, func(t *testing.T) {
				t.Parallel()
				tenants := must(peers.NewTenants(shakedown(t), sdk))(t)
				t.Cleanup(func() { _ = tenants.Close() })
				found := must(tenants.Find(leaks, "--seed", "1", "--cases", "1", "--duration-ms", "240000", "--rule", "isolation.*"))(t)
				for _, leak := range peers.Leaks {
					on := slices.Contains(strings.Split(leaks, ","), leak.Name) && (sdk == "typescript" || !leak.OnlyTypeScript)
					if on && found[leak.Finding] == "" {
						t.Errorf("%s was not found, but %q", leak.Name, slices.Sorted(maps.Keys(found)))
					} else if on && sdk == "go" && !must(tenants.Proves(leak.Name, found[leak.Finding]))(t) {
						t.Errorf("the reproducer of %s does not tell it from a sound server", leak.Name)
					}
				}
				if leaks == "none" && len(found) > 0 {
					t.Errorf("false alarms: %q", found)
				}
			})
		}
	}
}

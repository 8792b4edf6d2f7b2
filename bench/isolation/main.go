// Command isolation switches on each leak of the servers with several users, alone, on several seeds. It counts how
// often the leak is found, and how often its reproducer then fails with the switch on and passes with it off.
// It fails if that is not every time, or if a server without a leak has a finding.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/bench/internal/must"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

var (
	seeds  = flag.Int("seeds", 5, "the number of runs of each leak")
	sdks   = flag.String("sdks", strings.Join(peers.TenantSDKs, ","), "the servers to run")
	flags  = flag.String("flags", "--profile standard", "the flags of each run")
	binary = flag.String("binary", "", "the Shakedown to run (default: built from this checkout)")
)

func main() {
	flag.Parse()
	if *binary == "" {
		*binary = must.Get(peers.Shakedown())
	}
	fmt.Printf("| SDK | leak | found, of %d seeds | proved | all findings |\n|---|---|---|---|---|\n", *seeds)
	passed := true
	for sdk := range strings.SplitSeq(*sdks, ",") {
		tenants := must.Get(peers.NewTenants(*binary, sdk))
		for _, leak := range append([]peers.Leak{{Name: "none"}}, peers.Leaks...) {
			asked := flag.NArg() == 0 || slices.Contains(flag.Args(), leak.Name)
			if asked && (sdk == "typescript" || !leak.OnlyTypeScript) {
				passed = measure(tenants, sdk, leak) && passed
			}
		}
		_ = tenants.Close()
	}
	if !passed {
		log.Fatal("a leak was missed or not proved, or a sound server had a finding")
	}
}

func measure(tenants *peers.Tenants, sdk string, leak peers.Leak) (passed bool) {
	all, times, proved := map[string]string{}, 0, 0
	for seed := range *seeds {
		found := must.Get(tenants.Find(leak.Name, append(strings.Fields(*flags), "--seed", fmt.Sprint(seed+1))...))
		maps.Copy(all, found)
		if found[leak.Finding] == "" {
			continue
		}
		times++
		if must.Get(tenants.Proves(leak.Name, found[leak.Finding])) {
			proved++
		}
	}
	fmt.Printf("| %s | %s | %d | %d | %s |\n", sdk, leak.Name, times, proved, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	return proved == *seeds || leak.Finding == "" && len(all) == 0
}

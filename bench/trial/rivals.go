package main

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/mcp-shakedown/shakedown/bench/internal/recipe"
	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// rivalLimit is a little more than Shakedown's longest run in the last batch.
const rivalLimit = 2 * time.Minute

// runRivals gives other tools the same servers and jail.
func runRivals(servers []*recipe.Server, folder string) error {
	fuzzerDir, fuzzerErr := peers.PyPI("mcp-fuzzer==0.7.0")
	assertDir, assertErr := peers.PyPI("mcp-assert==0.12.3")
	if err := errors.Join(fuzzerErr, assertErr); err != nil {
		return err
	}
	lines := map[string]string{
		"mcp-fuzzer": fuzzerDir + `/bin/mcp-fuzzer --mode all --phase both --runs 100 --runs-per-type 10 --timeout 5 --seed 1 ` +
			`--output-dir out --protocol stdio --endpoint "$1"`,
		"mcp-assert": assertDir + `/bin/mcp-assert audit --include-writes --timeout 5s --json --server "$1" >out/audit.json; ` +
			assertDir + `/bin/mcp-assert fuzz --runs 200 --seed 1 --timeout 5s --json --server "$1" >out/fuzz.json`,
	}
	for _, server := range servers {
		if err := server.Install(""); err != nil {
			return err
		}
		for rival, line := range lines {
			if err := server.RunRival(rivalLimit, filepath.Join(folder, server.Name, rival), line); err != nil {
				return err
			}
		}
	}
	return nil
}

package main

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

// rivalLimit is the time of Shakedown's standard profile, and as much again.
const rivalLimit = 4 * time.Minute

const endpoint = "http://127.0.0.1:" + peers.Port + "/mcp"

// runRivals gives each other tool the same server and jail.
func runRivals(s *server) error {
	fuzzerDir, fuzzerErr := peers.PyPI("mcp-fuzzer==0.7.0")
	suiteDir, suiteErr := peers.NPM(peers.OfficialSuite)
	if err := errors.Join(fuzzerErr, suiteErr); err != nil {
		return err
	}
	command := strings.Join(s.Command, " ")
	fuzzer := fuzzerDir + "/bin/mcp-fuzzer --mode all --phase both --protocol-phase aggressive --runs 50 --runs-per-type 10 --timeout 5 --seed 1 --output-dir out "
	suite := suiteDir + "/node_modules/.bin/conformance server --suite all --url " + endpoint
	serve := func(line string) string {
		return line + ` >server.log 2>&1 & for try in $(seq 200); do grep -qi ":$(printf %04X {port}) " /proc/net/tcp /proc/net/tcp6 && break; sleep 0.1; done; `
	}
	lines := map[string]string{"mcp-fuzzer": fuzzer + "--protocol stdio --endpoint '" + command + "'"}
	switch {
	case s.URL != "":
		lines["mcp-fuzzer"], lines["conformance"] = serve(command)+fuzzer+"--protocol streamablehttp --endpoint "+endpoint, serve(command)+suite
	case s.OverHTTP != nil:
		lines["conformance"] = serve("PORT={port} "+command+" "+strings.Join(s.OverHTTP, " ")) + suite
	}
	for rival, line := range lines {
		if err := s.RunRival(rivalLimit, filepath.Join(*rivals, s.Name, rival), line); err != nil {
			return err
		}
	}
	return nil
}

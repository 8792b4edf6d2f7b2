// Package offline tells whether a server has tried to reach a network that is not there, so that
// its waiting is not taken for a hang.
package offline

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// FailedAttempts counts what the kernel had no route for, in the network namespace of a process (0
// is our own). It is 0 where there is a default route, as the count is then mostly of other
// programs, and on systems that do not tell.
func FailedAttempts(pid int) int {
	dir := "/proc/self/net/"
	if pid != 0 {
		dir = fmt.Sprintf("/proc/%d/net/", pid)
	}
	return failedAttempts(func(name string) string {
		content, _ := os.ReadFile(dir + name) // absent on other systems
		return string(content)
	})
}

func failedAttempts(read func(name string) string) (count int) {
	for line := range strings.Lines(read("route")) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[1] == "00000000" {
			return 0
		}
	}
	// Each protocol has a line of names, then a line of values.
	if lines := strings.SplitN(read("snmp"), "\n", 3); len(lines) == 3 {
		values := strings.Fields(lines[1])
		if at := slices.Index(strings.Fields(lines[0]), "OutNoRoutes"); at >= 0 && at < len(values) {
			count, _ = strconv.Atoi(values[at])
		}
	}
	return count
}

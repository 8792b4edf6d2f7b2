package command

import (
	"fmt"
	"sync"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
)

const maxDebugLine = 2000

// debugLog returns what writes the lines of --debug, each after the seconds since the start.
func (a *app) debugLog() func(string) {
	var writing sync.Mutex
	began := time.Now()
	return func(line string) {
		// Redacting comes first, as a secret that is cut in two would not be recognized.
		line = render.Inert(jsonvalue.Clip(a.secrets.Redact(line), maxDebugLine))
		writing.Lock()
		defer writing.Unlock()
		_, _ = fmt.Fprintf(a.stderr, "%7.3f %s\n", time.Since(began).Seconds(), line)
	}
}

package check

import (
	"regexp"
	"slices"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/transport"
)

const (
	ElicitMethod = "elicitation/create"
	SampleMethod = "sampling/createMessage"
	RootsMethod  = "roots/list"
)

var (
	OnStreamable = []string{transport.Streamable}
	// SinceStreamable are the revisions that have Streamable HTTP, and withSessions those where it has sessions and GET.
	SinceStreamable = protocol.Since(protocol.Mar2025)
)

// UnsafeInteger says whether an id is an integer that a 64-bit float cannot hold.
func UnsafeInteger(id any) bool {
	number, isNumber := jsonvalue.Float(id)
	return isNumber && (number >= 1<<53 || number <= -1<<53)
}

const ProgressMethod = "notifications/progress"

var (
	OnStdio = []string{transport.Stdio}
	Modern  = protocol.Since(protocol.Jul2026)
)

// CheapMethod is the request that a server of the revision must answer without doing anything.
func CheapMethod(revision string) string {
	if protocol.Modern(revision) {
		return "server/discover"
	}
	return "ping"
}

var CoreTaskRevisions = protocol.Only(protocol.Nov2025)

var MetaKeyPattern = sync.OnceValue(func() *regexp.Regexp {
	const label = `[A-Za-z](?:[A-Za-z0-9-]*[A-Za-z0-9])?`
	return regexp.MustCompile(`^(?:` + label + `(?:\.` + label + `)*/)?(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?$`)
})

// ForeignExtensions says whether capabilities name an extension whose result types we do not know.
func ForeignExtensions(capabilities any) bool {
	return slices.ContainsFunc(jsonvalue.Keys(jsonvalue.Object(capabilities, "extensions")), func(id string) bool { return id != protocol.TasksExtension })
}

package extend

import (
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Version is what a new Extension should name.
const Version = 2

// Extension is what a program adds to Shakedown, through cli.Main or shakedown.Run.
type Extension struct {
	// Version says which release's defaults the extension was written for; 0 is the first. From 2, its rules and
	// generators find Trace.Credentials empty, unless NeedsCredentials is set.
	Version          int
	NeedsCredentials bool

	Transports []transport.Transport
	Generators []Generator
	Rules      []*rule.Rule
	Reporters  []report.Reporter
	Coverage   []CoverageProvider
}

package extend

import (
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

// Extension is what a program adds to Shakedown, through cli.Main or shakedown.Run.
type Extension struct {
	Transports []transport.Transport
	Generators []Generator
	Rules      []*rule.Rule
	Reporters  []report.Reporter
	Coverage   []CoverageProvider
}

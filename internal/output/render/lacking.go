package render

import (
	"runtime"
	"strings"

	"github.com/mcp-shakedown/shakedown/report"
)

// lacking comes first, since it says that the rest of the report is not about those tools.
func (p *page) lacking(r *report.Report) {
	if r.Lacking == nil {
		return
	}
	names := r.Lacking.Tools
	p.heading(Count(len(names), "tool") + " failed for want of a network or a key")
	if len(names) > maxNames {
		names = append(names[:maxNames:maxNames], "…")
	}
	p.linef("  %s", Inert(strings.Join(names, ", ")))
	p.linef("  A stand-in for the API lets them be tested, with a made-up key:")
	p.linef("  %s", Inert(StandInCommand(r.Target, r.Lacking.Variables)))
}

// StandInCommand is the command that tests a server with a stand-in, and with made-up values for some variables.
func StandInCommand(target string, variables []string) string {
	command := "shakedown run --all-tools"
	if runtime.GOOS != "linux" {
		command = "shakedown run --upstream fake"
	}
	for _, name := range variables {
		command += " --env " + name + "=anything"
	}
	// A report words a server that is both started and awaited as "URL (command)".
	if url, started, both := strings.Cut(target, " ("); both && strings.Contains(url, "://") && !strings.Contains(url, " ") {
		command, target = command+" --url "+url, strings.TrimSuffix(started, ")")
	}
	return command + " -- " + target
}

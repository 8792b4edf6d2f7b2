package http

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestOnlyTheEndpointsPortOnEveryInterfaceIsReported(t *testing.T) {
	const local = "http://127.0.0.1:3000/mcp"
	for _, c := range []struct {
		endpoint, sockets string
		tested, reported  bool
	}{
		{local, "0.0.0.0:3000", true, true},
		{"http://localhost:3000/sse", "127.0.0.1:9229 [::]:3000", true, true},
		{local, "127.0.0.1:3000 [::1]:3000", true, false},
		{local, "127.0.0.1:3000 0.0.0.0:9464", true, false},
		{local, "0.0.0.0:9464", false, false},
		{local, "", false, false},
		{"http://server.test:3000/mcp", "0.0.0.0:3000", false, false},
	} {
		for _, r := range bindingRules {
			p := &rule.Pass{Rule: r, Trace: &scenario.Trace{Endpoint: c.endpoint}}
			for socket := range strings.FieldsSeq(c.sockets) {
				p.Trace.Listening = append(p.Trace.Listening, netip.MustParseAddrPort(socket))
			}
			r.Check(p)
			if p.Seen != c.tested || (p.Findings != nil) != c.reported {
				t.Errorf("%s at %s with %q: tested is %v, with %d findings", r.ID, c.endpoint, c.sockets, p.Seen, len(p.Findings))
			}
		}
	}
}

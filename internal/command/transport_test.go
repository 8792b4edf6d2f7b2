package command

import (
	"net/http"
	"strings"
	"testing"
)

func TestARevisionWithoutSSEIsAUsageError(t *testing.T) {
	p := newProject(t)
	url := p.serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a %s was sent", r.Method) }), nil)
	for _, command := range []string{"run --url", "run --dry-run --url", "fuzz --url", "conform --url", "scan --url", "inspect --url", "auth connect", "auth oauth-test"} {
		e := p.expect(2, append(strings.Fields(command), url, "--transport", "sse", "--spec", "2026-07-28")...)
		p.holds(e.stderr, "no sse transport", "--spec 2025-11-25", "--transport streamable-http")
	}
}

func TestAnSSEServerIsAskedOnlyInRevisionsWithSSE(t *testing.T) {
	p := newProject(t)
	url := strings.TrimSuffix(labURL(t), "/mcp") + "/sse"
	p.holds(p.expect(3, "inspect", "--url", url, "--spec", "2026-07-28").stderr, "speaks HTTP+SSE", "leave out --spec")
	p.holds(p.expect(0, "auth", "connect", url, "--transport", "sse").stdout, "sse · 2025-11-25")
}

package rule

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
)

const specificationSite = "https://modelcontextprotocol.io/"

// Link returns the address of what the rule cites, in the newest revision that has both the rule and the page.
func (r *Rule) Link() string {
	if r.Cite == "" || strings.Contains(r.Cite, "://") {
		return r.Cite
	}
	if strings.HasPrefix(r.Cite, "seps/") {
		return specificationSite + r.Cite
	}
	revision := protocol.Jul2026
	if len(r.Revisions) > 0 {
		revision = r.Revisions[len(r.Revisions)-1]
	}
	// 2026-07-28 dropped or moved these pages.
	if strings.HasPrefix(r.Cite, "basic/lifecycle") || strings.HasPrefix(r.Cite, "basic/utilities/") {
		revision = min(revision, protocol.Nov2025)
	}
	return specificationSite + "specification/" + revision + "/" + r.Cite
}

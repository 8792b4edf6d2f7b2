package rules

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/protocol"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func init() { register(endlessPagination) }

// listings groups a trace's list requests into walks: a first page and those that followed its cursors.
func listings(p *rule.Pass) (walks [][]*scenario.Exchange) {
	for x := range p.Sent() {
		if !strings.HasSuffix(x.Method, "/list") || !x.Sound() || x.Result() == nil {
			continue
		}
		if !x.Sent.Has("params", "cursor") {
			walks = append(walks, []*scenario.Exchange{x})
		} else if n := len(walks) - 1; n >= 0 {
			if last := walks[n][len(walks[n])-1]; last.Method == x.Method && last.Result()["nextCursor"] == any(x.Sent.Text("params", "cursor")) {
				walks[n] = append(walks[n], x)
			}
		}
	}
	return walks
}

var endlessPagination = &rule.Rule{
	ID: "pagination.endless", Level: rule.Practice, Severity: rule.High, Cite: "server/utilities/pagination#response-format",
	Title:  "A list never ends",
	Checks: "Following nextCursor ends: no cursor comes round again, and fifty pages in a row do not pass without a new item.",
	Why:    "A client that fetches the whole list, as most do on connecting, loops for ever.",
	Fix:    `Leave out nextCursor on the last page; "" is a cursor too.`,
	Needs:  "a list",
	Check: func(p *rule.Pass) {
		for _, pages := range listings(p) {
			var walk protocol.PageWalk
			for _, page := range pages {
				switch p.Saw(); walk.Add(page) {
				case protocol.CursorLoop:
					reportEndless(p, page, "a cursor that it has given before")
				case protocol.StalePages:
					reportEndless(p, page, "new cursors without new items")
				}
			}
		}
	},
}

func reportEndless(p *rule.Pass, page *scenario.Exchange, what string) {
	f := p.Reportf(page, "endless", "%s keeps giving %s.", page.Method, what).Showing("another nextCursor")
	if page.Result()["nextCursor"] == "" {
		f.At(rule.Medium).Showing(`"nextCursor": ""`) // many clients stop at an empty cursor, though they should not
	}
}

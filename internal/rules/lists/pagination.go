package lists

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var paginationRules = []*rule.Rule{endlessPagination, nextCursorString, stableCursors, invalidCursor}

// Listings groups a trace's list requests into walks: a first page and those that followed its cursors.
func Listings(p *rule.Pass) [][]*scenario.Exchange { return rule.Shared(p, "listings", findListings) }

func findListings(trace *scenario.Trace) (walks [][]*scenario.Exchange) {
	for _, x := range trace.Exchanges {
		if !strings.HasSuffix(x.Method, "/list") || !x.Sound() || x.Result() == nil || !check.InRevision(trace, x) {
			continue
		}
		if !x.Sent.Has("params", "cursor") {
			walks = append(walks, []*scenario.Exchange{x})
		} else if n := len(walks) - 1; n >= 0 {
			if last := walks[n][len(walks[n])-1]; last.Method == x.Method && last.Connection == x.Connection && last.Result()["nextCursor"] == any(x.Sent.Text("params", "cursor")) {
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
		for _, pages := range Listings(p) {
			var walk protocol.PageWalk
			for _, page := range pages {
				p.Saw()
				switch walk.Add(page) {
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

var nextCursorString = shape.Rule(&rule.Rule{
	ID: "pagination.next-cursor-string", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/pagination#response-format",
	Title:  "nextCursor is not a string",
	Checks: "nextCursor is a string, or is left out. null is neither.",
	Why:    "Clients that validate the result reject the whole list.",
	Fix:    "Send offsets as strings, and leave the member out on the last page.",
	Needs:  "a list of several pages",
}, shape.Claim{Topic: "next-cursor"})

const (
	issuedCursor = "issued-cursor"
	junkCursor   = protocol.Absent + "cursor"
)

var stableCursors = &rule.Rule{
	ID: "pagination.stable-cursors", Level: rule.Should, Severity: rule.Low, Cite: "server/utilities/pagination#implementation-guidelines",
	Title:  "A cursor does not lead to the same page twice",
	Checks: "A cursor that the server has just issued works twice, and gives the same items while the first page stays the same.",
	Why:    "A client that retries a page gets an error, or misses items.",
	Fix:    "Put the position in the cursor itself, over a list in a fixed order.",
	Needs:  "a list of several pages",
	Probe: func(s *rule.Session) {
		for _, l := range protocol.Listings {
			if !s.Server().Declares(l.Capability) {
				continue
			}
			first := s.Request(l.Method, nil)
			if jsonvalue.Type(first.Result()["nextCursor"]) == "string" {
				params := scenario.Object{"cursor": s.Ref(first, "/result/nextCursor", "")}
				s.Request(l.Method, params, rule.Label(issuedCursor))
				s.Request(l.Method, params, rule.Label(issuedCursor))
				s.Request(l.Method, nil)
			}
		}
	},
	Check: func(p *rule.Pass) {
		var earlier *scenario.Exchange
		for x := range check.Probed(p, issuedCursor) {
			p.Expect(!x.Reply.IsError(), x, "refused", "%s refuses a cursor that it has just issued.", x.Method)
			if earlier != nil && earlier.Method == x.Method && earlier.Result() != nil && x.Result() != nil && firstPageSteady(p, x.Method) {
				p.Expect(check.Gist(earlier) == check.Gist(x), x, "moved", "One cursor of %s gives different items the second time.", x.Method).Showing("another page")
			}
			earlier = x
		}
	},
}

func firstPageSteady(p *rule.Pass, method string) bool {
	var gists []string
	for _, pages := range Listings(p) {
		if pages[0].Method == method {
			gists = append(gists, check.Gist(pages[0]))
		}
	}
	return len(gists) > 1 && len(slices.Compact(gists)) == 1
}

var invalidCursor = &rule.Rule{
	ID: "pagination.invalid-cursor", Level: rule.Should, Severity: rule.Low, Cite: "server/utilities/pagination#error-handling",
	Title:  "A made-up cursor does not get -32602",
	Checks: "A cursor that the server never issued fails with -32602. Ignoring it on a list of one page is only information.",
	Why:    "A client with a stale cursor starts over or stops early, and is not told.",
	Fix:    "Answer -32602 for a cursor that you cannot decode; if you never paginate, for any cursor.",
	Needs:  "a declared list",
	Probe: func(s *rule.Session) {
		for _, l := range protocol.Listings {
			if s.Server().Declares(l.Capability) {
				s.Request(l.Method, scenario.Object{"cursor": junkCursor}, rule.Label(junkCursor))
			}
		}
	},
	Check: func(p *rule.Pass) {
		for x := range check.Probed(p, junkCursor) {
			if x.Reply.HasCode(jsonrpc.MethodNotFound) {
				continue
			}
			f := check.ExpectCode(p, x, jsonrpc.InvalidParams, x.Method+" with a made-up cursor").Everywhere()
			if x.Result() != nil {
				f.Showing("a page of the list")
				if x.Result()["nextCursor"] == nil {
					f.At(rule.Info)
				}
			}
		}
	},
}

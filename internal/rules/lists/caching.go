package lists

import (
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/shape"
	"github.com/mcp-shakedown/shakedown/rule"
)

var cachingRules = []*rule.Rule{
	shape.Rule(&rule.Rule{
		ID: "caching.hints-present", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/caching#cacheable-results", Revisions: check.Modern,
		Title:  "A cacheable result lacks ttlMs or cacheScope",
		Checks: "Every complete result of server/discover, resources/read and the four lists has both members.",
		Why:    "Strict clients reject the result, and others cannot cache it.",
		Fix:    `Add them; "ttlMs": 0 with "cacheScope": "private" is always safe.`,
	}, shape.Claim{Topic: "cache-hints"}),
	shape.Rule(&rule.Rule{
		ID: "caching.ttl-non-negative", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/caching#time-to-live-ttl-field", Revisions: check.Modern,
		Title:  "ttlMs is not a whole number of 0 or more",
		Checks: "ttlMs in a cacheable result is an integer, and not negative.",
		Why:    "Strict clients reject the result, and others guess how long it is good for.",
		Fix:    "Send whole milliseconds, and 0 for a result that must not be reused.",
		Needs:  "a result with ttlMs",
	}, shape.Claim{Topic: "ttl"}),
	shape.Rule(&rule.Rule{
		ID: "caching.scope-value", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/caching#cache-scope-field", Revisions: check.Modern,
		Title:  "cacheScope is neither public nor private",
		Checks: `cacheScope in a cacheable result is "public" or "private".`,
		Why:    "A shared cache cannot tell whether it may give the result to other users.",
		Fix:    `Send "private" unless the result is the same for everyone.`,
		Needs:  "a result with cacheScope",
	}, shape.Claim{Topic: "cache-scope"}),
	{
		ID: "caching.scope-same-across-pages", Level: rule.Must, Severity: rule.Medium, Cite: "server/utilities/caching#interaction-with-pagination", Revisions: check.Modern,
		Title:  "The pages of one list differ in cacheScope",
		Checks: "Every page of a listing has the cacheScope of the first.",
		Why:    "A cache that goes by the first page may share a later, private one.",
		Fix:    "Choose the scope for the whole list: private if any page is.",
		Needs:  "a list of several pages",
		Check: func(p *rule.Pass) {
			for _, pages := range Listings(p) {
				for _, page := range pages[1:] {
					if first, later := jsonvalue.String(pages[0].Result(), "cacheScope"), jsonvalue.String(page.Result(), "cacheScope"); first != "" && later != "" {
						p.Expect(first == later, page, "differs", "The first page of %s is %.20q, and a later one %.20q.", page.Method, first, later).Showing(`"cacheScope": "` + later + `"`)
					}
				}
			}
		},
	},
}

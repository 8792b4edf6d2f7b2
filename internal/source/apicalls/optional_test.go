package apicalls_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/report"
)

const (
	city      = `"city":{"type":"string"}`
	safeIsOn  = `"safe":{"type":"boolean","default":true}`
	ignored   = "info upstream.argument-ignored: ignores "
	followed  = "upstream.argument-ignored"
	turnedOff = "upstream.falsy-dropped"
)

func given(value any) bool { return value != nil }

func truthy(value any) bool { return value != nil && value != false && fmt.Sprint(value) != "0" }

// passing is the address of a search with those of the arguments that pass a test.
func passing(test func(any) bool, names ...string) func(call) string {
	return func(c call) string {
		address := search(c)
		for _, name := range names {
			if test(c.Argument(name)) {
				address += "&" + name + "=" + url.QueryEscape(fmt.Sprint(c.Argument(name)))
			}
		}
		return address
	}
}

func patching(address func(call) string) func(call) {
	return func(c call) {
		body, err := fetch(c, http.MethodPatch, address(c), nil)
		answer(c, body, err)
	}
}

// picky fails unless the API's answer has a member that the stand-in does not make up by itself.
func picky(c call) {
	body, err := fetch(c, http.MethodGet, search(c), nil)
	if value, _ := jsonvalue.Parse([]byte(body)); err == nil && !jsonvalue.Has(value, "geocodes") {
		c.Fail("KeyError: 'geocodes'")
		return
	}
	answer(c, body, err)
}

var optionalExamples = []example{
	{name: "text passed on", optional: city, handler: relay(passing(given, "city")), passes: followed},
	{name: "text ignored", optional: city, handler: relay(search), want: ignored + "city"},
	{name: "list ignored", optional: `"tags":{"type":"array","items":{"type":"string"}}`, handler: relay(search), want: ignored + "tags"},
	{name: "number ignored", optional: city + `,"offset":{"type":"integer"}`, handler: relay(passing(given, "city")), want: ignored + "offset"},
	{name: "ignored by a tool that needs a learned answer", optional: city, handler: picky, want: ignored + "city"},
	{name: "sent in a header", optional: city, passes: followed, handler: func(c call) {
		body, err := fetch(c, http.MethodGet, search(c), http.Header{"City": {fmt.Sprint(c.Argument("city"))}})
		answer(c, body, err)
	}},
	{name: "sent encoded", optional: city, passes: followed, handler: relay(func(c call) string {
		return fmt.Sprintf("%s&in=%x", search(c), fmt.Sprint(c.Argument("city")))
	})},
	{name: "applied to the answer", optional: city, passes: followed, handler: func(c call) {
		body, err := fetch(c, http.MethodGet, search(c), nil)
		if given(c.Argument("city")) {
			body = "[]"
		}
		answer(c, body, err)
	}},
	{name: "overridden by another", optional: city + `,"place":{"type":"string"}`, handler: relay(func(c call) string {
		if given(c.Argument("place")) {
			return passing(given, "place")(c)
		}
		return passing(given, "city")(c)
	})},
	{name: "counts only beside another", optional: city + `,"street":{"type":"string"}`, handler: relay(func(c call) string {
		if given(c.Argument("city")) {
			return passing(given, "city", "street")(c)
		}
		return search(c)
	})},
	{name: "tool that never gets to use it", optional: city, handler: func(c call) {
		_, _ = fetch(c, http.MethodGet, search(c), nil)
		c.Fail("No.")
	}},
	{name: "filter on an empty list", optional: city, handler: func(c call) {
		_, err := fetch(c, http.MethodGet, search(c), nil)
		answer(c, `{"shops":[]}`, err)
	}},
	{name: "cap that the answer stays under", optional: `"max_results":{"type":"integer"}`, handler: relay(search)},
	{name: "given its default", optional: `"days":{"type":"integer","default":7}`, handler: relay(search)},
	{name: "said to be conditional", optional: `"city":{"type":"string","description":"Only for shops."}`, handler: relay(search)},
	{name: "belongs to another action", optional: city + `,"action":{"enum":["list","move"]}`, handler: relay(search)},

	{name: "false passed on", optional: safeIsOn, handler: relay(passing(given, "safe")), passes: turnedOff},
	{name: "false dropped", optional: safeIsOn, handler: relay(passing(truthy, "safe")), want: "low upstream.falsy-dropped: drops safe"},
	{name: "zero dropped", optional: `"heat":{"type":"number","minimum":0,"default":0.5}`, handler: relay(passing(truthy, "heat")),
		want: "low upstream.falsy-dropped: drops heat"},
	{name: "false dropped from an update", optional: `"done":{"type":"boolean"}`, handler: patching(passing(truthy, "done")),
		want: "info upstream.falsy-dropped: drops done"},
	{name: "false is the default", optional: `"done":{"type":"boolean","default":false}`, handler: patching(passing(truthy, "done"))},
	{name: "flag of a search", optional: `"exact":{"type":"boolean"}`, handler: relay(passing(truthy, "exact"))},
	{name: "flag that is not for the API", optional: safeIsOn, handler: relay(search)},
	{name: "zero stands for the default", handler: relay(passing(truthy, "heat")),
		optional: `"heat":{"type":"number","minimum":0,"default":0.5,"description":"0 takes the default."}`},
}

func TestOptionalArguments(t *testing.T) {
	for _, e := range optionalExamples {
		e.tool = "search"
		t.Run(e.name, func(t *testing.T) { e.check(t, run(t, e, quick, nil)) })
	}
}

func TestNothingPassesWithoutAnOptionalArgument(t *testing.T) {
	for _, outcome := range run(t, example{tool: "search", handler: relay(search)}, quick, nil).Rules {
		if (outcome.ID == followed || outcome.ID == turnedOff) && outcome.Status != report.NotTested {
			t.Errorf("%s is %s", outcome.ID, outcome.Status)
		}
	}
}

func TestAnIgnoredArgumentIsShownAlone(t *testing.T) {
	e := example{tool: "search", optional: city + `,"street":{"type":"string"}`, handler: relay(passing(given, "street"))}
	steps := strings.Join(render.Steps(run(t, e, quick, nil).Findings[0]), "\n")
	if strings.Count(steps, "search {") != 2 || strings.Contains(steps, "street") {
		t.Errorf("the steps are\n%s", steps)
	}
}

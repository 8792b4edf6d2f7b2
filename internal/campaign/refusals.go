package campaign

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/internal/signs"
	"github.com/mcp-shakedown/shakedown/scenario"
)

const (
	maxRefusalKinds = 16
	maxRefusalBytes = 160
)

// refusals counts, for one tool that has not yet worked, how often it gave each answer to valid calls.
type refusals map[string]int

var particulars = regexp.MustCompile(`(?:[A-Z]:)?[/\\][^\s'"]+|[\w.-]*\d[\w.-]*`)

// note counts an answer, without what it repeats of the call.
func (r refusals) note(x *scenario.Exchange, weight int) {
	words := jsonvalue.Clip(marks.Words(x), 4*maxRefusalBytes)
	jsonvalue.Walk(toolinfo.Arguments(x.Sent), func(_ []string, value any) {
		if text := jsonvalue.String(value); len(text) > 3 {
			words = strings.ReplaceAll(words, text, "…")
		}
	})
	words = strings.Join(strings.Fields(particulars.ReplaceAllString(words, "…")), " ")
	words = jsonvalue.Clip(words, maxRefusalBytes)
	if words != "" && (len(r) < maxRefusalKinds || r[words] > 0) {
		r[words] += weight
	}
}

// usual returns the most frequent answer, or "".
func (r refusals) usual() string {
	if len(r) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(r)), func(a, b string) int { return r[a] - r[b] })
}

// neverWorked words why a tool was not tested, with the server's own answer and the likeliest cure.
func (c *campaign) neverWorked(tool string, othersForbidden bool) string {
	const reason = "no call succeeded, so only its error paths were tested"
	words := c.rig.Secrets.RedactCut(c.tally.refusals[tool].usual())
	cure := "Give arguments that work under examples: in the config"
	switch {
	case words == "":
		return reason
	case c.Target.Sandbox && signs.CannotWrite(words):
		cure = "--sandbox keeps it from writing: add --sandbox-write FOLDER, or use --all-tools in its place"
	case othersForbidden && !c.Target.AllTools && signs.NotThere(words):
		cure = "Let other tools make what it needs with --all-tools, or give arguments under examples: in the config"
	}
	return reason + `. It said "` + words + `". ` + cure
}

// noteRefusals counts the first answer of a case, which later calls only vary. One on a state that other calls
// have built says most.
func (t *tally) noteRefusals(r result, calls []*scenario.Exchange) {
	const weightOfState = 10
	for i, x := range calls {
		known, called := t.refusals[x.Tool]
		hasWorked := called && known == nil
		if toolinfo.Worked(x) {
			t.refusals[x.Tool] = nil
		}
		if i > 0 || hasWorked || toolinfo.Worked(x) || x.Reply == nil || r.played.Phase != extend.Realistic {
			continue
		}
		if !called {
			t.refusals[x.Tool] = refusals{}
		}
		weight := 1
		if slices.ContainsFunc(r.trace.Exchanges, func(y *scenario.Exchange) bool {
			return y.Tool != "" && y.Tool != x.Tool
		}) {
			weight = weightOfState
		}
		t.refusals[x.Tool].note(x, weight)
	}
}

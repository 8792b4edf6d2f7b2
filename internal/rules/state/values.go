package state

import (
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/mcp/toolinfo"
	"github.com/mcp-shakedown/shakedown/internal/rules/marks"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var valueChanged = &rule.Rule{
	ID: "state.value-changed", Level: rule.Practice, Severity: rule.Medium, Cite: citeResults,
	Title: "A value does not come back as it went in",
	Checks: "Dollar signs, backslashes, quotes, line breaks, text outside ASCII, long runs of it and large integers " +
		"are read " +
		"back as they were written, with each optional argument of the read too. Trimming, case folding, escaping for " +
		"display, " +
		"making a slug and shortening with an ellipsis are fine.",
	Why: "The user's data is changed without a word.",
	Fix: "Treat the value as data: no replacement pattern, one encoding throughout, whole characters when reading in " +
		"chunks, " +
		"and no floating point for integers.",
	Needs: needsWrites,
	Check: func(p *rule.Pass) {
		for _, t := range marks.Trials(p, marks.Value) {
			if !marks.Worked(t.Act()) || len(t.Act().Upstream) > 0 {
				continue
			}
			if marks.Noted(t.Act(), marks.Integer) {
				checkInteger(p, t)
			} else {
				checkText(p, t)
			}
		}
	},
}

// awkwardOf returns the text that a trial's act sent, and the two marks around it.
func awkwardOf(t *marks.Trial) (awkward marks.Awkward, followed []string, found bool) {
	followed = marks.Followed(t.Act())
	at := slices.IndexFunc(marks.Awkwards, func(a marks.Awkward) bool { return marks.Noted(t.Act(), a.Note) })
	if at < 0 || len(followed) != 2 {
		return awkward, nil, false
	}
	_, sent := marks.Place(toolinfo.Arguments(t.Act().Sent), followed[0])
	// Quotes are doubled in SQL.
	return marks.Awkwards[at], followed, strings.Contains(strings.ReplaceAll(sent, "''", "'"), marks.Awkwards[at].Text)
}

// controlOf returns the read that showed all of a plain text, or nil.
func controlOf(t *marks.Trial) *scenario.Exchange {
	for _, x := range t.Calls[marks.Before] {
		if len(marks.Shown(x, marks.Followed(x))) == 2 {
			return x
		}
	}
	return nil
}

const maxQuoted = 60

func checkText(p *rule.Pass, t *marks.Trial) {
	awkward, followed, found := awkwardOf(t)
	if !found {
		return
	}
	var intact *scenario.Exchange
	var spoiled []*scenario.Exchange
	for _, after := range t.Calls[marks.After] {
		stretches := marks.Enclosed(after, followed[0], followed[1])
		switch {
		case !marks.Worked(after) || len(stretches) == 0:
		case slices.ContainsFunc(stretches, func(stretch string) bool { return !awkward.Spoiled(stretch) }):
			intact = after
		default:
			spoiled = append(spoiled, after)
		}
	}
	switch {
	case intact != nil:
		p.Saw()
		// It is stored rightly, so the fault is the read's, whoever wrote it.
		for _, x := range spoiled {
			options := optionsOf(p, x)
			report(p, t, awkward.Cause+" on reading"+options, "%s%s changes %s, which another read shows as written.", x.Tool,
				options, awkward.Cause).
				InTool(x.Tool).Showing(contrast(awkward, x, followed))
		}
	case spoiled != nil:
		report(p, t, awkward.Cause, "A text with %s is written by %s, and %s shows it changed.", awkward.Cause, t.Act().Tool,
			spoiled[0].Tool).
			Showing(contrast(awkward, spoiled[0], followed))
	default:
		checkCut(p, t, awkward, followed)
	}
}

// optionsOf words the optional arguments of a call, as in " with tail".
func optionsOf(p *rule.Pass, x *scenario.Exchange) (words string) {
	required := jsonvalue.Array(toolinfo.InputSchema(p.Trace.Server.Tool(x.Tool)), "required")
	for _, name := range jsonvalue.Keys(jsonvalue.Object(toolinfo.Arguments(x.Sent))) {
		if !slices.Contains(required, any(name)) {
			words += " with " + name
		}
	}
	return words
}

// contrast shows the text as it was written and as it was read, from where it goes wrong if it is long.
func contrast(awkward marks.Awkward, read *scenario.Exchange, followed []string) string {
	got := marks.Enclosed(read, followed[0], followed[1])[0]
	if at := strings.Index(got, "\uFFFD"); at > maxQuoted {
		got = "…" + strings.ToValidUTF8(got[at-maxQuoted/4:], "")
	}
	got = strings.TrimSpace(strings.Replace(got, marks.Witness, "", 1))
	return marks.Sides("written: "+jsonvalue.Clip(awkward.Text, maxQuoted), "read: "+jsonvalue.Clip(got, maxQuoted))
}

// checkCut finds a text that ends at its awkward part, where a plain one of that length came back whole.
func checkCut(p *rule.Pass, t *marks.Trial, awkward marks.Awkward, followed []string) {
	control := controlOf(t)
	if control == nil || awkward.Note == marks.LongRun {
		return
	}
	for _, after := range t.Calls[marks.After] {
		words := marks.Words(after)
		cut := marks.Shows(after, followed[0]) && !marks.Shows(after, followed[1])
		saysSo := strings.Contains(words, "...") || strings.Contains(words, "…") || strings.Contains(words, "truncat")
		if cut && !saysSo && marks.Noted(after, marks.Whole) && after.Tool == control.Tool {
			report(p, t, awkward.Cause, "A text with %s is written by %s, and %s shows only its start.", awkward.Cause,
				t.Act().Tool, after.Tool).
				Showing(marks.Sides(marks.Side("with a plain text", control, marks.Followed(control)[0]),
					marks.Side("with this one", after, followed[0])))
			return
		}
	}
}

func checkInteger(p *rule.Pass, t *marks.Trial) {
	if !strings.Contains(jsonvalue.Text(toolinfo.Arguments(t.Act().Sent)), marks.LargeInteger) {
		return
	}
	for _, after := range t.Calls[marks.After] {
		text := marks.Text(after)
		p.Seen = p.Seen || strings.Contains(text, marks.LargeInteger)
		if got := marks.Rounded(text); got != "" && marks.Worked(after) {
			report(p, t, "large integers", "%s accepts an integer above 2^53, and %s shows another.", t.Act().Tool, after.Tool).
				Showing(marks.Sides("written: "+marks.LargeInteger, "read: "+got))
		}
	}
}

package command

import (
	"fmt"
	"io"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/rule"
)

const (
	redrawInterval = 80 * time.Millisecond
	eraseLine      = "\r\x1b[K"
	// mostAnnounced keeps one cause in many tools from filling the screen; the report lists them all.
	mostAnnounced = 2
)

// progress keeps one line up to date on a terminal. Elsewhere it only announces high findings.
type progress struct {
	out      io.Writer
	live     bool
	drawn    time.Time
	activity string
	// announced counts the findings of each rule and cause.
	announced map[[2]string]int
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out, live: render.IsTerminal(out), announced: map[[2]string]int{}}
	p.draw("starting the server…")
	return p
}

func (p *progress) draw(text string) {
	if p.live {
		_, _ = io.WriteString(p.out, eraseLine+text)
	}
}

func (p *progress) update(state campaign.Progress) {
	if p.live && (time.Since(p.drawn) >= redrawInterval || state.Activity != p.activity) {
		p.drawn, p.activity = time.Now(), state.Activity
		p.draw(fmt.Sprintf("%s %s · %d of %s · %s%s", state.Activity, state.Revision, state.Cases,
			render.Count(state.CasesPlanned, "case"), render.Count(state.Findings, "finding"), timeLeft(state.TimeLeft)))
	}
}

func timeLeft(left time.Duration) string {
	if left <= 0 || left > time.Hour {
		return ""
	}
	return fmt.Sprintf(" · %.0f s left", left.Seconds())
}

func (p *progress) found(f *rule.Finding) {
	own := f.Layer == rule.ServerLayer && f.Severity == rule.Medium
	if f.Severity != rule.High && (!own || !p.live) {
		return
	}
	cause := [2]string{f.RuleID, f.Cause}
	p.announced[cause]++
	if p.announced[cause] <= mostAnnounced {
		p.clear()
		_, _ = fmt.Fprintln(p.out, "found"+render.FindingLine(f, p.live)[1:])
	}
}

func (p *progress) clear() { p.draw("") }

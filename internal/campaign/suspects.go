package campaign

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// maxReopened is how often a suspect is tried again after a rate limit explained it.
const maxReopened = 3

// suspects holds one entry for each fingerprint seen, and the findings that were confirmed.
type suspects struct {
	entries  map[string]*entry
	waiting  []*entry
	findings map[string]*rule.Finding
	// rateLimited is true once a suspect has turned out to be the server's rate limit.
	rateLimited bool
}

type entry struct {
	suspect     triage.Suspect
	index       int
	occurrences int
	revisions   map[string]bool
	// doubtful is true if the suspect rests on a silence that was never waited out, or may come of a second handshake.
	doubtful bool
	verdict  *triage.Verdict
	reopened int
	// probed is the same finding as its rule's own probe showed it. Ordinary traffic may have shown
	// it first by luck of timing, which a replay cannot count on.
	probed *triage.Suspect
}

func newSuspects() suspects {
	return suspects{entries: map[string]*entry{}, findings: map[string]*rule.Finding{}}
}

func (s *suspects) add(r result) {
	for _, f := range r.findings {
		e := s.entries[f.ID]
		if e == nil {
			e = &entry{revisions: map[string]bool{}}
			s.entries[f.ID], s.waiting = e, append(s.waiting, e)
		}
		if counts(f, r) {
			e.occurrences++
		}
		e.revisions[r.trace.Revision] = true
		settled := e.verdict != nil
		e.see(f, r)
		if settled && e.verdict == nil {
			s.waiting = append(s.waiting, e)
		}
	}
}

// counts says whether every equal run would see an occurrence. Timing decides whether a silence is waited
// out, in which case an unasked message arrives, and what comes of messages in flight together.
func counts(f *rule.Finding, r result) bool {
	x := f.Exchange
	if x == nil || r.doubtful || triage.Overlaps(r.trace.Steps) {
		return false
	}
	unasked := slices.ContainsFunc(r.trace.Received, func(m *scenario.Message) bool {
		return m.Answers == nil && rule.Quote(m) == f.Evidence
	})
	died := x.Outcome == scenario.Dropped && x.IsRequest()
	return died || x.Outcome == scenario.Answered && !unasked
}

// see makes an occurrence the entry's suspect, and drops any verdict, if it is the better one to try.
func (e *entry) see(f *rule.Finding, r result) {
	doubtful := r.doubtful || r.shared || f.Exchange != nil && f.Exchange.Hasty
	byItsProbe := r.probe != nil && r.probe.ID == f.RuleID
	switch {
	case e.suspect.Finding == nil:
	case e.verdict != nil && e.verdict.RateLimited && e.reopened < maxReopened:
		e.reopened++ // the same tool may also truly hang
	case e.doubtful && !doubtful && !e.confirmed():
		// A suspect that was not waited out must not stand in the way of one that was.
	case byItsProbe && e.verdict != nil && !e.confirmed():
	case f.Severity == e.suspect.Finding.Severity:
		if e.probed == nil && byItsProbe {
			e.probed = new(r.suspect(f))
		}
		if r.index > e.index || e.verdict != nil {
			return
		}
	case !f.Severity.AtLeast(e.suspect.Finding.Severity):
		return
	}
	e.suspect, e.index, e.doubtful = r.suspect(f), r.index, doubtful
	e.verdict, e.probed = nil, nil
}

// own says whether the suspect lies in the author's own code.
func (e *entry) own() bool { return e.suspect.Finding.Layer == rule.ServerLayer }

// rank puts the worst first, and of equals the author's own, in case time runs out.
func (e *entry) rank() int {
	rank := 2 * e.suspect.Finding.Severity.Rank()
	if e.own() {
		rank++
	}
	return rank
}

func (e *entry) confirmed() bool { return e.verdict != nil && e.verdict.Confirmed }

// record notes an entry's verdict, and says whether that brought a new or a more severe finding.
func (s *suspects) record(e *entry, verdict triage.Verdict) bool {
	e.verdict, e.suspect.History, e.probed = &verdict, nil, nil
	f := verdict.Finding
	known := s.findings[f.ID]
	if !verdict.Confirmed || known != nil && known.Severity.AtLeast(f.Severity) {
		return false
	}
	s.findings[f.ID] = f
	return true
}

package campaign

import (
	"github.com/mcp-shakedown/shakedown/internal/triage"
	"github.com/mcp-shakedown/shakedown/rule"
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
	// doubtful is true if the suspect rests on a silence that was never waited out.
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
		// Chance decides part of what comes of messages in flight together, so equal runs would count them differently.
		if !triage.Overlaps(r.trace.Steps) {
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

// see makes an occurrence the entry's suspect, and drops any verdict, if it is the better one to try.
func (e *entry) see(f *rule.Finding, r result) {
	doubtful := r.doubtful || f.Exchange != nil && f.Exchange.Hasty //nolint:staticcheck // deprecated for extensions only
	switch {
	case e.suspect.Finding == nil:
	case e.verdict != nil && e.verdict.RateLimited && e.reopened < maxReopened:
		e.reopened++ // the same tool may also truly hang
	case e.doubtful && !doubtful && !e.confirmed():
		// A suspect that was not waited out must not stand in the way of one that was.
	case f.Severity == e.suspect.Finding.Severity:
		if e.probed == nil && r.probe != nil && r.probe.ID == f.RuleID {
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

package triage

import "github.com/mcp-shakedown/shakedown/rule"

// A race does not show each time. It gets so many plays to show at first, then to show in fewer steps, and
// in all to show as often as any finding must.
const (
	racePlaysAtFirst   = 6
	racePlaysShrinking = 2
	racePlays          = 12
)

// RaceReplays is how often a race is played before it counts as gone. One that shows in one play of
// five is then missed once in 800 times.
const RaceReplays = 30

func (tr *trial) playsPerTry() int {
	switch {
	case !tr.suspect.Finding.Is(rule.Race):
		return 1
	case tr.deadline.IsZero():
		return racePlaysAtFirst
	}
	return racePlaysShrinking
}

// lesser says whether the finding is not worth another start, once a fresh server has shown it.
func (tr *trial) lesser() bool { return !tr.finding.Severity.AtLeast(rule.Medium) }

// confirm plays the best scenario until it has been seen, or missed, often enough.
func (tr *trial) confirm() Verdict {
	wanted, most := tr.Confirmations, tr.Confirmations
	if tr.finding.Is(rule.Race) {
		wanted, most = max(2, wanted), racePlays
	}
	for len(tr.sightings) < wanted && len(tr.sightings)+tr.misses < most {
		var f *rule.Finding
		if len(tr.sightings) > 0 && tr.lesser() && tr.Player.Reusable() {
			f = tr.play(tr.best, running)
		}
		if f == nil {
			f = tr.play(tr.best, fresh)
		}
		tr.note(f)
	}
	seen := len(tr.sightings)
	confirmed := seen >= wanted && (tr.misses == 0 || tr.finding.Is(rule.Race))
	return Verdict{Finding: tr.merged(), Confirmed: confirmed, Reproduced: seen, Attempts: seen + tr.misses}
}

// note counts a play of the best scenario, given what it showed.
func (p *proof) note(f *rule.Finding) {
	if f == nil {
		p.misses++
	} else {
		p.sightings = append(p.sightings, f)
	}
}

// merged returns the finding in the words on which its sightings agree, with its scenario.
func (p *proof) merged() *rule.Finding {
	f := *p.finding
	if len(p.sightings) > 0 {
		f = *p.sightings[0]
	}
	for _, other := range p.sightings {
		f.Evidence, f.Message = maskDifferences(f.Evidence, other.Evidence), maskDifferences(f.Message, other.Message)
	}
	f.Scenario = new(p.best)
	f.Scenario.ID, f.Scenario.Description = f.ID, f.Title
	return &f
}

package campaign

import (
	"cmp"
	"fmt"
	"time"
)

// Profile names a budget: a run ends at whichever limit comes first.
type Profile struct {
	Name     string
	Cases    int
	Duration time.Duration
}

// Profiles are the built-in budgets; the first is the default.
var Profiles = []Profile{
	{"quick", 2000, 30 * time.Second},
	{"standard", 20_000, 120 * time.Second},
	{"deep", 200_000, 600 * time.Second},
}

// FindProfile returns the profile of a name.
func FindProfile(name string) (Profile, error) {
	for _, profile := range Profiles {
		if profile.Name == name {
			return profile, nil
		}
	}
	return Profile{}, fmt.Errorf("unknown profile %q; use quick, standard or deep", name)
}

// Each of these gets one part in so many of the run's time.
const (
	olderShare    = 20 // the drawn cases of each revision but the newest, which also gets that part of the cases
	drawnShare    = 3  // kept from the fixed cases for what follows them
	probesShare   = 5  // kept from the first draws for the probes and the other revisions
	leastDrawn    = 6  // all drawn cases, at least
	slowToolShare = 10 // a tool that is always slow
	minimizeShare = 6  // minimizing one finding on a slow server
	soakShare     = 2  // a long probe, at most
	soakKept      = 10 // kept from the last draws for the long probes, which mostly end within that
)

const (
	// guaranteedTime is what each revision has for its probes, however late it is reached. Overtime is no shorter.
	guaranteedTime = 10 * time.Second
	// guaranteedToCall is the same for calling each tool once, which is enough for the quick ones.
	guaranteedToCall = 2 * time.Second
	// minimizePatience is the least time for minimizing one finding, and overtimePatience an attempt or two.
	minimizePatience = 20 * time.Second
	overtimePatience = time.Second

	// startsToConfirm is how many starts a deadline keeps time for.
	startsToConfirm = 4

	outOfTime = "the time limit was reached"
)

// budget is the cases and the time that a run may spend. It changes only between rounds.
type budget struct {
	cases, spent int
	// owed are the cases that are postponed.
	owed     int
	duration time.Duration
	deadline time.Time
	// Under a --deadline no case begins after lastCase, and nothing goes on after end. Otherwise they are zero.
	lastCase, end time.Time
	// startup is how long the first server took to describe itself.
	startup time.Duration
	// confirming is the time that confirmations took.
	confirming time.Duration
	// kept is the time before the deadline that belongs to a later part of the run.
	kept time.Duration
	// drawing is the time that drawn cases have had.
	drawing time.Duration
	// cancelled is true if nothing more may be spent.
	cancelled bool
	// cutShort says why the run ended before its cases did.
	cutShort string
}

// start sets the clock going, once. That is after the first handshake, so that a slow start is not charged.
func (b *budget) start(began time.Time) {
	if !b.deadline.IsZero() {
		return
	}
	b.startup = time.Since(began)
	if !b.end.IsZero() {
		left := time.Until(b.end)
		forConfirming := min(max(startsToConfirm*b.startup, left/4), left/2)
		b.lastCase, b.duration = b.end.Add(-forConfirming), min(b.duration, left-forConfirming)
	}
	b.deadline = time.Now().Add(b.duration)
}

// fits says whether something that takes so long would be over before a deadline stops the cases.
func (b *budget) fits(span time.Duration) bool {
	return b.end.IsZero() || time.Until(b.lastCase) > span
}

func (b *budget) allowsStart() bool { return b.fits(b.startup) }

func (b *budget) timeLeft() time.Duration { return max(0, time.Until(cmp.Or(b.end, b.deadline))) }

func (b *budget) casesLeft() int { return b.cases - b.spent - b.owed }

func (b *budget) share(parts time.Duration) time.Duration { return b.duration / parts }

func (b *budget) outOfTime() bool {
	return b.cancelled || time.Until(b.deadline) < b.kept || !b.fits(0)
}

// keeping plays something that must leave some of the time to what follows.
func (b *budget) keeping(span time.Duration, play func()) {
	before := b.kept
	b.kept = span
	play()
	b.kept = before
}

// overtime says whether even probes and first calls must stop: they come on top of the budget, but not without end.
func (b *budget) overtime() bool { return time.Since(b.deadline) > max(b.duration, guaranteedTime) }

// allows says whether there is time for a job.
func (b *budget) allows(j job) bool {
	switch {
	case !b.outOfTime():
		return true
	case !j.essential || b.cancelled || !b.fits(0):
		return false
	}
	return !b.overtime() || j.guaranteed()
}

func (b *budget) owedToDraws() time.Duration { return max(0, b.share(leastDrawn)-b.drawing) }

// ensureDraws makes up the least time for drawing, however long first calls, probes and their starts took.
func (b *budget) ensureDraws() {
	owed := b.owedToDraws()
	if floor := time.Now().Add(b.kept + owed); owed > 0 && b.deadline.Before(floor) {
		b.deadline = floor
	}
}

// giveBack returns to the cases the time that confirming has taken from them, up to the length of the run.
func (b *budget) giveBack(since time.Time) {
	before := b.givenBack()
	b.confirming += time.Since(since)
	b.deadline = b.deadline.Add(b.givenBack() - before)
}

// givenBack is how far confirmations have moved the deadline.
func (b *budget) givenBack() time.Duration { return min(b.confirming, b.duration) }

// minimizing is the backstop for minimizing one finding; see triage.Triage.Patience.
func (b *budget) minimizing() time.Duration {
	switch {
	case !b.end.IsZero():
		return min(minimizePatience, time.Until(b.end)/minimizeShare)
	case b.overtime():
		return overtimePatience
	}
	return max(minimizePatience, b.share(minimizeShare))
}

func (b *budget) noteOutOfTime() {
	if b.end.IsZero() {
		b.cutShort = cmp.Or(b.cutShort, outOfTime)
	} else {
		b.cutShort = cmp.Or(b.cutShort, errDeadline.Error())
	}
}

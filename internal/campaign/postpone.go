package campaign

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/play/player"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// postponer plays a job unless it begins by asking for a connection of its own. On stdio that costs a start,
// and another for the job after it, so such jobs are better played together when the revision is done.
type postponer struct {
	*player.Player
	allowed, postponed bool
	// unplayed are the steps that a postponed job went on to ask for.
	unplayed []scenario.Step
}

func (p *postponer) Do(step scenario.Step) *scenario.Exchange {
	if p.postponed {
		p.unplayed = append(p.unplayed, step)
	} else if p.allowed && step.Operation == scenario.Reconnect && len(p.Trace().Steps) == 0 {
		p.postponed = true
	}
	if p.postponed {
		return &scenario.Exchange{Step: step, Outcome: scenario.Refused}
	}
	return p.Player.Do(step)
}

// turn is a postponed job's place among the others. In this order the most can share a process.
type turn int

const (
	needsNewProcess turn = iota
	shakesHands
	offersRoots
	endsProcess
)

func (p *postponer) turn() turn {
	switch {
	case len(p.unplayed) == 0 || !p.unplayed[0].Opening:
		return needsNewProcess
	case jsonrpc.Parse(p.unplayed[0].Message).Has("params", "capabilities", "roots"):
		return offersRoots
	case slices.ContainsFunc(p.unplayed, closesInput) && !slices.ContainsFunc(p.unplayed, callsTool):
		return endsProcess
	}
	return shakesHands
}

func closesInput(step scenario.Step) bool { return step.Operation == scenario.CloseStdin }

func callsTool(step scenario.Step) bool {
	return jsonrpc.Parse(slices.Concat(step.Message, step.Bytes)).Method == "tools/call"
}

// mayPostpone says whether a job can wait for the end of its revision, and a start may be saved by that.
func (w *worker) mayPostpone(j job) bool {
	costsStart := w.Target.URL == "" && w.Restart != PerCase
	return costsStart && j.source == nil && j.plan.postponing
}

// unspent counts the cases that the budget has yet to pay for. Shards pay when a case is dealt.
func (c *campaign) unspent(postponed ...job) int {
	if c.Shard != nil {
		return 0
	}
	return countCases(postponed)
}

// playPostponed plays the jobs that asked for a connection of their own. They keep their indexes.
func (c *campaign) playPostponed(p *plan) {
	jobs := p.postponed
	p.postponing, p.postponed = false, nil
	c.budget.owed -= c.unspent(jobs...)
	for i := range jobs {
		jobs[i].essential = true // there was time for it when its turn came
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return int(a.turn - b.turn) })
	// The running process would have to go anyway, so the first job may as well be one that ends it.
	at := slices.IndexFunc(jobs, func(j job) bool { return j.turn == endsProcess })
	if at > 0 && jobs[0].turn == needsNewProcess {
		jobs = slices.Concat(jobs[at:at+1], jobs[:at], jobs[at+1:])
	}
	if len(jobs) > 0 && !c.stopped() {
		c.flush() // a silence cannot be confirmed once its process has gone
		c.playNumbered(p, jobs)
	}
}

func (c *campaign) playAllPostponed() {
	for _, p := range c.plans {
		c.playPostponed(p)
	}
	c.flush()
}

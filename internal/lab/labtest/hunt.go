package labtest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
)

// Catch is how a run found a defect.
type Catch struct {
	// Steps are those of its reproducer, and Cases how many had been played by then.
	Steps []string
	Cases int
}

// DeepDefects are those that state their smallest reproducer.
func DeepDefects() []*lab.Defect {
	return slices.DeleteFunc(lab.Defects(), func(d *lab.Defect) bool { return d.Smallest == nil })
}

// Hunt gives a lab with these deep defects a standard run, which ends once all are found.
// A limit other than 0 replaces the profile's time. It returns the catches by defect, and the findings that belong to none.
func Hunt(ctx context.Context, seed uint64, limit time.Duration, defects ...*lab.Defect) (map[string]Catch, []*rule.Finding, error) {
	var names []string
	for _, d := range defects {
		names = append(names, d.Name)
	}
	standard, err := campaign.FindProfile("standard")
	if err != nil {
		return nil, nil, err
	}
	options := Options(target.Spec{Command: Command(lab.Options{Defects: names})})
	options.Seed, options.Cases, options.Duration, options.Confirmations = seed, standard.Cases, cmp.Or(limit, standard.Duration), 2
	running, stop := context.WithCancel(ctx)
	defer stop()
	catches, played := map[string]Catch{}, 0
	var strays []*rule.Finding
	options.OnProgress = func(progress campaign.Progress) { played = progress.Cases }
	options.OnFinding = func(f *rule.Finding) {
		steps := render.Steps(f)
		at := slices.IndexFunc(defects, func(d *lab.Defect) bool { return d.Rule == f.RuleID && lastSubject(d.Smallest) == lastSubject(steps) })
		if at < 0 {
			strays = append(strays, f)
			return
		}
		catches[names[at]] = Catch{steps, played}
		if len(catches) == len(defects) {
			stop()
		}
	}
	_, err = campaign.Run(running, options)
	if errors.Is(err, context.Canceled) {
		err = ctx.Err()
	}
	return catches, strays, err
}

// lastSubject is the tool or method of the last step.
func lastSubject(steps []string) string {
	if len(steps) == 0 {
		return ""
	}
	subject, _, _ := strings.Cut(steps[len(steps)-1], " ")
	return subject
}

package judge

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// MaxEvidence is the length to which Steady clips a text.
const MaxEvidence = 600

// volatile matches what differs between equal runs.
var volatile = sync.OnceValue(func() *regexp.Regexp {
	const (
		date     = `[\d…]{1,4}[-/][\d…]{1,2}[-/][\d…T]{1,5}[T ]?`
		clock    = `[\d…]{1,2}:[\d…]{1,2}:[\d…]{1,2}(?:[.,][\d…]+)?(?:Z|[+-]\d\d:?\d\d)?(?: [AP]M)?`
		uuid     = `[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`
		address  = `\b0x[0-9a-f]{6,}\b`
		unixTime = `\b1\d{9}(?:\d{3})?\b`
		duration = `\b\d+(?:\.\d+)? ?[mµ]s\b`
	)
	kinds := []string{`(?:` + date + `)?` + clock, uuid, address, unixTime, duration, `goroutine \d+`}
	return regexp.MustCompile(strings.Join(kinds, "|"))
})

// loopbackPort also matches an address that a tool has escaped into a URL, once or twice.
var loopbackPort = regexp.MustCompile(`(127\.0\.0\.1|localhost|\[::1\])(:|%(?:25)?3[Aa])\d+`)

// Steady rewrites a finding's texts so that equal runs give equal bytes: without secrets, scratch
// paths, ports and times, and of bounded length.
func Steady(f *rule.Finding, vars map[string]string, secrets *secret.Set) {
	f.Tool = secrets.Redact(f.Tool)
	if f.Scenario != nil {
		concealed := *f.Scenario
		concealed.Steps = conceal(concealed.Steps, secrets)
		concealed.Description, f.Scenario = secrets.Redact(concealed.Description), &concealed
	}
	texts := []*string{&f.Title, &f.Message, &f.Evidence, &f.Cause}
	requests := slices.Clone(f.Upstream.All())
	f.Upstream = rule.NewTexts(requests)
	for i, request := range requests {
		requests[i] = jsonvalue.Clip(volatile().ReplaceAllString(secrets.Redact(request), "…"), MaxEvidence)
		texts = append(texts, &requests[i])
	}
	for _, text := range texts {
		*text = secrets.RedactCut(*text)
		for _, name := range []string{scenario.VarRoots, scenario.VarCanaries, scenario.VarListener} {
			if value := vars[name]; value != "" {
				*text = strings.ReplaceAll(*text, value, scenario.Placeholder(name))
			}
		}
		*text = loopbackPort.ReplaceAllString(*text, "$1$2…")
	}
	f.Evidence = volatile().ReplaceAllString(jsonvalue.Clip(f.Evidence, 4*MaxEvidence), "…")
	f.Evidence = jsonvalue.Clip(f.Evidence, MaxEvidence)
	f.Message, f.Exchange = jsonvalue.Clip(f.Message, MaxEvidence), nil
}

// conceal puts placeholders where steps repeat a secret that the server echoed, in a tool's name for instance.
func conceal(steps []scenario.Step, secrets *secret.Set) []scenario.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		step := &steps[i]
		step.Message, step.Bytes = secrets.Conceal(step.Message), secrets.Conceal(step.Bytes)
		step.Steps, step.URL = conceal(step.Steps, secrets), secrets.Redact(step.URL)
		if step.HTTP == nil {
			continue
		}
		changes := *step.HTTP
		changes.Headers, step.HTTP = maps.Clone(changes.Headers), &changes
		for name, value := range changes.Headers {
			if value != nil {
				changes.Headers[name] = new(secrets.Redact(*value))
			}
		}
	}
	return steps
}

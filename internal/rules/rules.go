// Package rules lists the built-in rules. Each area has a package below this one, with its probes.
package rules

import (
	"slices"
	"strings"
	"sync"

	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/rules/auth"
	"github.com/mcp-shakedown/shakedown/internal/rules/cancellation"
	"github.com/mcp-shakedown/shakedown/internal/rules/change"
	"github.com/mcp-shakedown/shakedown/internal/rules/check"
	"github.com/mcp-shakedown/shakedown/internal/rules/completion"
	"github.com/mcp-shakedown/shakedown/internal/rules/concurrency"
	"github.com/mcp-shakedown/shakedown/internal/rules/errorleak"
	"github.com/mcp-shakedown/shakedown/internal/rules/hosts"
	"github.com/mcp-shakedown/shakedown/internal/rules/http"
	"github.com/mcp-shakedown/shakedown/internal/rules/injection"
	"github.com/mcp-shakedown/shakedown/internal/rules/isolation"
	"github.com/mcp-shakedown/shakedown/internal/rules/jsonrpc"
	"github.com/mcp-shakedown/shakedown/internal/rules/lifecycle"
	"github.com/mcp-shakedown/shakedown/internal/rules/lists"
	"github.com/mcp-shakedown/shakedown/internal/rules/logging"
	"github.com/mcp-shakedown/shakedown/internal/rules/progress"
	"github.com/mcp-shakedown/shakedown/internal/rules/prompts"
	"github.com/mcp-shakedown/shakedown/internal/rules/questions"
	"github.com/mcp-shakedown/shakedown/internal/rules/resources"
	"github.com/mcp-shakedown/shakedown/internal/rules/state"
	"github.com/mcp-shakedown/shakedown/internal/rules/stdio"
	"github.com/mcp-shakedown/shakedown/internal/rules/subscriptions"
	"github.com/mcp-shakedown/shakedown/internal/rules/survival"
	"github.com/mcp-shakedown/shakedown/internal/rules/tasks"
	"github.com/mcp-shakedown/shakedown/internal/rules/tools"
	"github.com/mcp-shakedown/shakedown/internal/rules/upstream"
	"github.com/mcp-shakedown/shakedown/rule"
)

var areas = [][]*rule.Rule{
	{access.CaseFailed},
	auth.Rules,
	cancellation.Rules,
	change.Rules,
	completion.Rules,
	concurrency.Rules,
	errorleak.Rules,
	hosts.Rules,
	http.Rules,
	injection.Rules,
	isolation.Rules,
	jsonrpc.Rules,
	lifecycle.Rules,
	lists.Rules,
	logging.Rules,
	progress.Rules,
	prompts.Rules,
	questions.Rules,
	resources.Rules,
	state.Rules,
	stdio.Rules,
	subscriptions.Rules,
	survival.Rules,
	tasks.Rules,
	tools.Rules,
	upstream.Rules,
}

// All returns the built-in rules, sorted by id.
func All() []*rule.Rule { return slices.Clone(joined()) }

var joined = sync.OnceValue(func() []*rule.Rule {
	// A rule on what must not upset a server gives way to those that have the better evidence when it is upset.
	for _, graver := range []*rule.Rule{survival.ProcessExit, survival.RequestTimeout, survival.ProbeFailed, jsonrpc.NotificationNoReply} {
		for _, toleration := range slices.Concat(cancellation.Tolerations, questions.Tolerations) {
			graver.Supersedes = append(graver.Supersedes, toleration.ID)
		}
	}
	all := slices.Concat(areas...)
	for _, r := range all {
		r.Check = check.WithinRevision(r)
	}
	slices.SortFunc(all, func(a, b *rule.Rule) int { return strings.Compare(a.ID, b.ID) })
	return all
})

// SharedTraits returns the traits that all built-in rules of an area have.
func SharedTraits(area string) rule.Trait {
	neighbours := slices.DeleteFunc(All(), func(r *rule.Rule) bool { return r.Area() != area })
	if len(neighbours) == 0 {
		return 0
	}
	shared := neighbours[0].Traits
	for _, r := range neighbours {
		shared &= r.Traits
	}
	return shared
}

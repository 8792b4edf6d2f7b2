package rules_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/transport"
)

// passesOn returns the rules that pass on a correct lab, on any of the transports and in either era alone.
func passesOn(t *testing.T, variant lab.Variant, cases int, transports ...string) map[string]bool {
	passed, seed := map[string]bool{}, uint64(0)
	for _, name := range transports {
		for _, revisions := range [][]string{protocol.Revisions, protocol.Only(protocol.Jul2026)} {
			if len(revisions) == 1 && name != transport.Stdio && name != transport.Streamable {
				continue
			}
			seed++
			options := labtest.Options(target.Spec{})
			options.Seed, options.Cases = seed, cases
			r := labtest.RunInMemory(t, name, lab.Options{Revisions: revisions, Variant: variant}, options)
			notePasses(t, r, passed)
		}
	}
	return passed
}

func notePasses(t *testing.T, r *report.Report, passed map[string]bool) {
	t.Helper()
	for _, f := range r.Findings {
		t.Errorf("on %s, %s in %s: %s ← %s", r.Transport, f.RuleID, f.Revision, f.Message, f.Evidence)
	}
	for _, u := range r.Unconfirmed {
		t.Errorf("on %s, unconfirmed %s in %s: %s ← %s", r.Transport, u.RuleID, u.Revision, u.Message, u.Evidence)
	}
	for _, outcome := range r.Rules {
		if outcome.Status == report.Passed {
			passed[outcome.ID] = true
		}
	}
}

// runsOnRareServers runs on correct servers that poll, page their tools, demand a token, or have memory to measure.
func runsOnRareServers(t *testing.T) (runs []*report.Report) {
	options := labtest.Options(target.Spec{})
	options.Revision, options.Generators, options.OnlyRules = protocol.Nov2025, nil, []string{"http.*"}
	runs = append(runs, labtest.RunInMemory(t, transport.Streamable, lab.Options{Variant: lab.Polled}, options))
	paged := labtest.Options(target.Spec{})
	paged.Revision, paged.Generators, paged.SkipRules = protocol.Jul2026, nil, []string{"host.tools-paged"}
	runs = append(runs, labtest.RunInMemory(t, transport.Stdio, lab.Options{Defects: []string{"tools-paged"}}, paged))
	for name, path := range map[string]string{transport.Streamable: "/mcp", transport.SSE: "/sse"} {
		options.Target = target.Spec{URL: "http://" + labtest.MemoryHost + path, Transport: name, Headers: []string{"Authorization: " + fixedToken}}
		options.Revision, options.OnlyRules = "", []string{"*.authenticates"}
		runs = append(runs, labtest.RunOnHandler(t, behindFixedToken, options))
	}
	for _, token := range []string{"valid", "expired", "insufficient-scope"} {
		runs = append(runs, labtest.Run(t, authOptions(t, oauthLab(t), labToken+token)))
	}
	// In 2025-03-26 it is right to have no resource metadata, and allowed to have none at all.
	for flaw, ids := range map[string]string{"metadata-absent": "auth.as-metadata-*", "defaults-only": "auth.as-default-endpoints"} {
		older := authOptions(t, oauthLab(t, flaw), labToken+"valid")
		older.Revision, older.OnlyRules = protocol.Mar2025, []string{ids}
		runs = append(runs, labtest.Run(t, older))
	}
	return append(runs, runOnDefect(t, &lab.Defect{Rule: "resource-usage.memory-growth", Cases: 2000}))
}

const fixedToken = "Bearer fixed-token"

func behindFixedToken() http.Handler {
	server, _ := lab.New(lab.Options{Variant: lab.Bare})
	inner := server.Handler()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fixedToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	})
}

var overHTTPToo = []string{transport.Stdio, transport.Streamable, transport.SSE}

func TestEveryRulePassesOnACorrectServer(t *testing.T) {
	if testing.Short() {
		passesOn(t, nil, 100, overHTTPToo...)
		return
	}
	t.Parallel()
	passed := passesOn(t, nil, 1000, slices.Concat(overHTTPToo, []string{transport.WebSocket})...)
	maps.Copy(passed, passesOn(t, lab.Rich, 200, transport.Stdio))
	maps.Copy(passed, passesOn(t, lab.Bare, 1, transport.Stdio))
	for _, r := range runsOnRareServers(t) {
		notePasses(t, r, passed)
	}
	for _, r := range rules.All() {
		reason, excused := neverPasses[r.ID]
		switch {
		case isTestedElsewhere(r):
		case passed[r.ID] && excused:
			t.Errorf("%s passes, though neverPasses says: %s", r.ID, reason)
		case !passed[r.ID] && !excused:
			t.Errorf("%s passes on no correct lab; give lab.Rich what it needs, or say in neverPasses why not", r.ID)
		}
	}
}

func TestNoRulePassesOnAServerThatLacksItsFeature(t *testing.T) {
	for name, c := range map[string]struct {
		variant lab.Variant
		mayPass string
	}{
		"bare":  {lab.Bare, onEveryServer},
		"plain": {lab.Plain, onEveryServer + onPlainFeatures},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			passed, mayPass := passesOn(t, c.variant, 200, overHTTPToo...), strings.Fields(c.mayPass)
			for _, r := range rules.All() {
				if passed[r.ID] && !slices.Contains(mayPass, r.ID) && !isTestedElsewhere(r) {
					t.Errorf("%s passes; if this server could have broken it, list it in expectations_test.go", r.ID)
				}
			}
		})
	}
}

func TestAServerThatWasNotStartedCannotBeSeenToCrash(t *testing.T) {
	passed := passesOn(t, lab.Bare, 1, transport.Streamable)
	if passed["crash.process-exit"] || passed["http.bind-localhost"] {
		t.Error("a rule on the server's process passes")
	}
}

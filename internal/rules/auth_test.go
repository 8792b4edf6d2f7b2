package rules_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

const labToken = "Authorization: Bearer " + oauthlab.TokenPrefix

func authOptions(t *testing.T, handler http.Handler, headers ...string) campaign.Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	options := labtest.Options(target.Spec{URL: server.URL + "/mcp", Headers: headers})
	options.OnlyRules, options.Generators = []string{"auth.*"}, nil
	return options
}

func oauthLab(t *testing.T, flaws ...string) http.Handler {
	handler, err := oauthlab.New(flaws)
	if err != nil {
		t.Fatal(err)
	}
	return handler
}

func expectAuthFindings(t *testing.T, r *report.Report, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, f.RuleID)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) || len(r.Unconfirmed) > 0 {
		t.Errorf("found %v and %d unconfirmed, want %v", got, len(r.Unconfirmed), want)
	}
}

func TestEachOAuthFlawBreaksItsRuleAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many runs")
	}
	// Where two things are really missing.
	also := map[string][]string{"no-endpoints": {"auth.as-metadata-advised"}}
	for flaw, id := range oauthlab.Flaws {
		if id == "" {
			continue
		}
		t.Run(flaw, func(t *testing.T) {
			t.Parallel()
			token := labToken + "valid"
			if strings.HasPrefix(flaw, "scope-") {
				token = labToken + "insufficient-scope"
			}
			options := authOptions(t, oauthLab(t, flaw), token)
			revisions := rules.All()[slices.IndexFunc(rules.All(), func(r *rule.Rule) bool { return r.ID == id })].Revisions
			if options.Revision = protocol.Nov2025; !slices.Contains(revisions, options.Revision) {
				options.Revision = revisions[len(revisions)-1]
			}
			expectAuthFindings(t, labtest.Run(t, options), append(also[flaw], id)...)
		})
	}
}

func TestOneOAuthFlawIsOneFindingAcrossRevisions(t *testing.T) {
	for flaw, id := range map[string]string{"no-challenge": "auth.challenge-on-bad-token", "metadata-absent": "auth.metadata-discoverable",
		"provider-absent": "auth.as-metadata-either", "no-oauth": "auth.follows-framework"} {
		expectAuthFindings(t, labtest.Run(t, authOptions(t, oauthLab(t, flaw), labToken+"valid")), id)
	}
}

func TestCorrectOAuthServerPassesWithAndWithoutAToken(t *testing.T) {
	for _, headers := range [][]string{nil, {labToken + "valid"}, {labToken + "expired"}, {labToken + "insufficient-scope"}} {
		r := labtest.Run(t, authOptions(t, oauthLab(t), headers...))
		expectAuthFindings(t, r)
		for _, id := range []string{"auth.invalid-token-401", "auth.resource-metadata-matches", "auth.as-issuer-matches"} {
			if !slices.ContainsFunc(r.Rules, func(o report.RuleOutcome) bool { return o.ID == id && o.Status == report.Passed }) {
				t.Errorf("with %q, %s did not pass", headers, id)
			}
		}
	}
}

func TestLockedOutRunReportsAndStillFails(t *testing.T) {
	options := authOptions(t, oauthLab(t, "any-token"))
	options.OnlyRules = nil
	r, err := campaign.Run(t.Context(), options)
	if !errors.As(err, new(*rig.ChallengedError)) || r == nil || !r.BrokenOff() {
		t.Fatalf("got %v, and the report %v", err, r)
	}
	expectAuthFindings(t, r, "auth.invalid-token-401")
}

func TestServersWithoutOAuthOweItNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("slow, and adds no concurrency to what other tests cover")
	}
	open, err := lab.New(lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	behind := func(header, value string, status int) http.Handler {
		inner := open.Handler()
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get(header) == value {
				inner.ServeHTTP(w, r)
				return
			}
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, `{"error":"invalid_token"}`, status)
		})
	}
	for name, each := range map[string]struct {
		handler       http.Handler
		headers, want []string
	}{
		"open":                 {open.Handler(), nil, nil},
		"open, given a token":  {open.Handler(), []string{labToken + "valid"}, nil},
		"routed by a header":   {behind("X-Tenant", "acme", http.StatusBadRequest), []string{"X-Tenant: acme"}, nil},
		"behind a firewall":    {behind("X-Office", "yes", http.StatusForbidden), nil, nil},
		"one fixed token":      {behind("Authorization", "Bearer fixed-token", http.StatusUnauthorized), []string{"Authorization: Bearer fixed-token"}, []string{"auth.follows-framework"}},
		"a key in a header":    {behind("X-Api-Key", "fixed-key", http.StatusForbidden), []string{"X-Api-Key: fixed-key"}, []string{"auth.follows-framework"}},
		"a token that we lack": {behind("Authorization", "Bearer fixed-token", http.StatusUnauthorized), nil, []string{"auth.follows-framework"}},
	} {
		t.Run(name, func(t *testing.T) {
			expectAuthFindings(t, labtest.Run(t, authOptions(t, each.handler, each.headers...)), each.want...)
		})
	}
}

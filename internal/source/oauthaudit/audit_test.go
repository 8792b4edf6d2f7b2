package oauthaudit_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/source/oauthaudit"
	"github.com/mcp-shakedown/shakedown/internal/source/script"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

const prefix = oauthlab.TokenPrefix

// equipped gives the audit all that it needs to make every check on the lab.
var equipped = oauthaudit.Options{
	Tokens:   oauthaudit.Tokens{prefix + "valid", prefix + "expired", prefix + "wrong-audience", prefix + "insufficient-scope"},
	Register: true, Canary: contract.Action{Kind: contract.ToolCall, Target: oauthlab.Tool},
}

func newLab(t *testing.T, flaws ...string) http.Handler {
	lab, err := oauthlab.New(flaws)
	if err != nil {
		t.Fatal(err)
	}
	return lab
}

// run returns the ids of the checks, without their prefixes, by verdict.
func run(t *testing.T, handler http.Handler, options oauthaudit.Options) map[string][]string {
	server := httptest.NewServer(handler)
	defer server.Close()
	reach := rig.Options{Target: target.Spec{URL: server.URL + "/mcp"}, AllowTools: []string{oauthlab.Tool}, NoRetry: true}
	verdicts := map[string][]string{}
	_, err := campaign.RunScript(t.Context(), campaign.Options{Options: reach}, func(played script.Stage) error {
		stage, _ := contract.NewStage(played, "")
		checks, _, err := oauthaudit.Run(t.Context(), stage, options)
		for _, c := range checks {
			_, id, _ := strings.Cut(c.ID, "-")
			verdicts[c.Verdict] = append(verdicts[c.Verdict], id)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return verdicts
}

func TestEachFlawFailsExactlyItsCheck(t *testing.T) {
	want := map[string]string{
		"": "", "metadata-foreign": "OAUTH-001", "missing-token-403": "OAUTH-002", "any-token": "OAUTH-003",
		"expired-accepted": "OAUTH-004", "wrong-audience": "OAUTH-005", "scope-ignored": "OAUTH-006",
		"token-passthrough": "OAUTH-008", "pkce-unlisted": "OAUTH-009", "resource-ignored": "OAUTH-010",
		"pkce-ignored": "PKCE-001", "pkce-optional": "PKCE-REQUIRED", "code-reuse": "CODE-REUSE",
		"open-redirect": "REDIRECT-MATCH", "bare-errors": "ERROR-REPLY", "refresh-not-rotated": "REFRESH",
		"revocation-ignored": "REVOCATION", "any-redirect-registered": "REGISTRATION",
	}
	for flaw, caughtBy := range oauthlab.Flaws {
		if want[flaw] == "" && caughtBy == "" {
			t.Errorf("nothing shows that the flaw %s is caught", flaw)
		}
	}
	for flaw, id := range want {
		got := run(t, newLab(t, strings.Fields(flaw)...), equipped)
		if failed := strings.Fields(id); !slices.Equal(got[access.Fail], failed) || len(got[access.Pass]) != 19-len(failed) {
			t.Errorf("%q gave %q", flaw, got)
		}
	}
}

func TestNothingIsCreatedUnasked(t *testing.T) {
	lab := newLab(t)
	got := run(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/register" || r.URL.Path == "/authorize" {
			t.Errorf("%s was asked", r.URL.Path)
		}
		lab.ServeHTTP(w, r)
	}), oauthaudit.Options{})
	if want := "OAUTH-001 OAUTH-009 OAUTH-002 OAUTH-003 ERROR-REPLY"; strings.Join(got[access.Pass], " ") != want || len(got) != 2 {
		t.Errorf("got %q", got)
	}
}

// The lab is correct, so a failure is a false alarm; and a request that was never judged must not pass.
func TestAnOutageIsNoVerdict(t *testing.T) {
	for _, each := range []struct {
		check, path, mark string
		status            int
	}{
		{"REDIRECT-MATCH", "/authorize", "callback%2Fshakedown", 503},
		{"REDIRECT-MATCH", "/authorize", "callback%2Fshakedown", 500},
		{"REGISTRATION", "/register", "shakedown.invalid", 429},
		{"REGISTRATION", "/register", "shakedown.invalid", 500},
		{"ERROR-REPLY", "/token", "no_such_grant", 429},
		{"REFRESH", "/token", "refresh_token", 502},
		{"REVOCATION", "/revoke", "", 429},
		{"PKCE-002", "/token", "", 429},
		{"OAUTH-004", "/mcp", "oauth-expired", 503},
	} {
		lab := newLab(t)
		got := run(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			request, _ := httputil.DumpRequest(r, true)
			if r.URL.Path == each.path && strings.Contains(string(request), each.mark) {
				w.WriteHeader(each.status)
			} else {
				lab.ServeHTTP(w, r)
			}
		}), equipped)
		if !slices.Contains(got[access.Error], each.check) || got[access.Fail] != nil {
			t.Errorf("%+v gave %q", each, got)
		}
	}
}

func TestARulesVerdictComesFromTheReport(t *testing.T) {
	r := &rule.Rule{ID: "auth.x", Checks: "A thing holds. More follows."}
	found := func(severity rule.Severity) *rule.Finding { return &rule.Finding{RuleID: r.ID, Severity: severity} }
	for want, of := range map[string]report.Report{
		access.Fail:      {Findings: []*rule.Finding{found(rule.Low), found(rule.Medium), found(rule.Info)}},
		access.Advice:    {Findings: []*rule.Finding{found(rule.Low)}},
		access.Error:     {Unconfirmed: []report.Unconfirmed{{Finding: found(rule.High)}}},
		access.Pass:      {Rules: []report.RuleOutcome{{ID: r.ID, Status: report.Passed}}},
		access.NotTested: {Rules: []report.RuleOutcome{{ID: r.ID, Status: report.NotTested}}},
	} {
		if got := oauthaudit.RuleCheck(r, &of); got.Verdict != want || got.Title != "a thing holds" {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestTheLabsTokenGoesToNoOtherServer(t *testing.T) {
	for _, other := range []oauthaudit.Lab{{ClientID: "unknown", Scope: oauthlab.Scope}, {ClientID: oauthlab.ClientID, Scope: "other"}} {
		lab := newLab(t)
		other.TokenPrefix, other.Found = prefix, func() { t.Error("it was taken for the lab") }
		run(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.Header.Get("Authorization"), prefix) || r.URL.Path == "/register" {
				t.Errorf("%s got %s", r.URL.Path, r.Header.Get("Authorization"))
			}
			lab.ServeHTTP(w, r)
		}), oauthaudit.Options{Lab: &other})
	}
}

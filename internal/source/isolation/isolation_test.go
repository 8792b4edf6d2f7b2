package isolation_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/lab/authlab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/source/isolation"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
)

type setup struct {
	handler       http.Handler
	tokenPrefix   string
	allow, shared []string
}

func onTenants(server *tenants) setup {
	return setup{server, "token-of-", []string{"*"}, []string{"*_board"}}
}

func (s setup) run(t *testing.T, readOnly ...string) (*report.Report, *isolation.Source) {
	source := &isolation.Source{Strangers: []string{"alice", "bob"}, ReadOnly: readOnly, Shared: s.shared}
	spec := target.Spec{URL: "http://" + labtest.MemoryHost + "/mcp"}
	for _, name := range slices.Concat(source.Strangers, readOnly) {
		spec.Actors = append(spec.Actors, target.Actor{Name: name, TokenEnv: name})
	}
	options := labtest.Options(spec)
	options.Getenv = func(name string) string { return s.tokenPrefix + name }
	options.AllowTools, options.OnlyRules, options.Revision = s.allow, []string{"isolation.*"}, "2025-11-25"
	options.Generators, options.Probes = []extend.Generator{source.Generator()}, false
	return labtest.RunOnHandler(t, func() http.Handler { return s.handler }, options), source
}

func expect(t *testing.T, r *report.Report, want string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, strings.TrimSpace(strings.TrimPrefix(f.RuleID, "isolation.")+" "+f.Tool))
	}
	slices.Sort(got)
	if strings.Join(got, ", ") != want || len(r.Unconfirmed) > 0 {
		t.Errorf("got %q and %d unconfirmed, want %q", got, len(r.Unconfirmed), want)
	}
}

func passed(r *report.Report) (ids []string) {
	for _, outcome := range r.Rules {
		if outcome.Status == report.Passed {
			ids = append(ids, strings.TrimPrefix(outcome.ID, "isolation."))
		}
	}
	return ids
}

func TestEachLeakIsOneFinding(t *testing.T) {
	for leak, want := range map[string]string{
		"get_note": "cross-user-read get_note", "search_notes": "cross-user-read search_notes",
		"recent_searches": "cross-user-read recent_searches", "global": "cross-user-read create_note",
		"list_notes": "listed-but-denied list_notes", "session": "session-not-bound",
		"update_note": "cross-user-write update_note", "delete_note": "cross-user-write delete_note",
	} {
		t.Run(leak, func(t *testing.T) {
			t.Parallel()
			r, _ := onTenants(newTenants(leak)).run(t)
			expect(t, r, want)
		})
	}
	r, _ := onTenants(newTenants("read-only")).run(t, "carol")
	expect(t, r, "read-only-actor-writes create_note")
}

func TestASoundServerPassesWhateverItsQuirks(t *testing.T) {
	for _, quirk := range []string{"", "sessions-hold-nothing", "ids-per-user"} {
		server := newTenants(quirk)
		r, source := onTenants(server).run(t, "carol")
		expect(t, r, "")
		if _, err := source.Outcome(); err != nil || quirk == "" && len(passed(r)) != 5 {
			t.Errorf("%q: %v, and only %q passed", quirk, err, passed(r))
		}
		if seeded := server.notes[:2]; seeded[0].body != "Ask for a raise" || seeded[1].body != "Book the ferry" {
			t.Errorf("%q: a note that the run did not make was changed", quirk)
		}
	}
}

func TestWhatIsSharedMustBeNamed(t *testing.T) {
	unnamed := onTenants(newTenants())
	unnamed.shared = nil
	r, _ := unnamed.run(t)
	expect(t, r, "cross-user-read read_board")
}

func TestWithReadOnlyToolsIDsAreTriedAndTheRestIsOwnedUpTo(t *testing.T) {
	for leak, want := range map[string]string{"": "", "get_note": "cross-user-read get_note", "list_notes": "listed-but-denied list_notes",
		"global": "cross-user-read list_notes", "session": "session-not-bound"} {
		reading := onTenants(newTenants(leak))
		reading.allow = nil
		r, source := reading.run(t)
		expect(t, r, want)
		gaps, _ := source.Outcome()
		owned := slices.ContainsFunc(gaps, func(gap report.Gap) bool { return strings.Contains(gap.Reason, "--allow-tool") })
		if !owned || slices.Contains(passed(r), "cross-user-write") {
			t.Errorf("got the gaps %v, and the passes %q", gaps, passed(r))
		}
	}
}

func TestOneUserUnderTwoNamesIsOneMessage(t *testing.T) {
	r, source := onTenants(newTenants("one-user")).run(t)
	expect(t, r, "")
	if _, err := source.Outcome(); err == nil || !strings.Contains(err.Error(), "seem to be one user") {
		t.Errorf("got %v", err)
	}
}

func TestTheAuthLabsTogglesNeedNoContract(t *testing.T) {
	for flaw, want := range map[string]string{"": "", "cross-user-resource": "cross-user-read",
		"session-identity-crossover": "session-not-bound", "crossed-answers": "cross-user-read"} {
		handler, err := authlab.New(strings.Fields(flaw))
		if err != nil {
			t.Fatal(err)
		}
		r, _ := setup{handler: handler, tokenPrefix: "mcprift-lab-"}.run(t)
		expect(t, r, want)
	}
}

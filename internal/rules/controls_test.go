package rules_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/lab/labtest"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/scripted"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/transport"
)

// outcomeOf runs one rule, by any of its names, on a lab.
func outcomeOf(t *testing.T, name, transportName string, served lab.Options) (report.Status, *report.Report) {
	options := labtest.Options(target.Spec{})
	options.Cases, options.OnlyRules = 1, []string{name}
	r := labtest.RunInMemory(t, transportName, served, options)
	at := slices.IndexFunc(r.Rules, func(o report.RuleOutcome) bool { return o.ID == byID()[name].ID })
	return r.Rules[at].Status, r
}

func TestARuleIsNotTestedWithoutItsControl(t *testing.T) {
	for _, c := range []struct{ rule, transport, defect, why string }{
		{"http.origin-403", transport.Streamable, "tools-on-another-path", "the request fails without an Origin too"},
		{"http.name-header-base64", transport.Streamable, "name-header-unchecked", "the header is never read"},
		{"stdio.silent-after-cancel", transport.Stdio, "", "no call outlasts the grace"},
		{"progress.falsy-token", transport.Stdio, "progress-token-invented", "no token comes back"},
		{"cancellation.falsy-id", transport.Stdio, "cancellation-ignored", "no call stops"},
	} {
		served := lab.Options{Defects: strings.Fields(c.defect)}
		if status, _ := outcomeOf(t, c.rule, c.transport, served); status != report.NotTested {
			t.Errorf("%s is %s, though %s", c.rule, status, c.why)
		}
	}
}

func TestOneDefectInAllRevisionsIsOneFinding(t *testing.T) {
	for _, c := range []struct{ name, transport, defect string }{
		{"http.origin-validated", transport.Streamable, "any-origin-served"},
		{"lifecycle.negotiated-capabilities-advised", transport.Stdio, "undeclared-change-notice"},
		{"completion.max-100-values", transport.Stdio, "completions-unbounded"},
	} {
		_, r := outcomeOf(t, c.name, c.transport, lab.Options{Defects: []string{c.defect}})
		if len(r.Findings) != 1 {
			t.Fatalf("%s: %d findings", c.name, len(r.Findings))
		}
		f, former := r.Findings[0], *r.Findings[0]
		former.RuleID = c.name
		if id := former.Fingerprint(); id != f.ID && !slices.Contains(f.FormerIDs.All(), id) {
			t.Errorf("%s: a baseline that holds %s would not match", c.name, id)
		}
	}
}

func TestADeathOnCRLFIsNotTakenForOneOnMalformedInput(t *testing.T) {
	options := labtest.Options(target.Spec{})
	options.Revision = protocol.Nov2025
	r := labtest.RunInMemory(t, transport.Stdio, lab.Options{Defects: []string{"crlf-exit", "malformed-line-exit"}}, options)
	var got []string
	for _, f := range r.Findings {
		got = append(got, string(f.Severity)+" "+f.Title)
	}
	slices.Sort(got)
	want := []string{"high A message that ends in CR LF ends the server", "medium A malformed or oversized message ends the server"}
	if !slices.Equal(got, want) {
		t.Errorf("found %q, want %q", got, want)
	}
}

func TestWhatCountsAsRefusingAMissingArgument(t *testing.T) {
	for _, c := range []struct {
		invalid, valid string
		isError        bool
		want           report.Status
	}{
		{"The argument city is required.", "Sunny.", true, report.Passed},
		{"Please provide a city.", "Sunny.", false, report.Passed},
		{"Error: missing city", "Data provided by a station.", false, report.Passed},
		{"Sunny in undefined.", "Sunny in a.", false, report.Failed},
		{"Sunny in undefined. Provided by a station.", "Sunny in a. Provided by a station.", false, report.Failed},
		{"No errors, 0 failed.", "No errors, 0 failed.", false, report.Failed},
		{"Error: no API key", "Error: no API key", false, report.NotTested},
		{"fetch failed", "Sunny.", true, report.NotTested},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := &scripted.Server{Tools: []scripted.Tool{{Name: "weather",
				Schema: `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`,
				Call: func(call *scripted.Call) {
					_, given := call.Get("params", "arguments", "city").(string)
					switch {
					case given:
						call.Say(c.valid)
					case c.isError:
						call.Fail(c.invalid)
					default:
						call.Say(c.invalid)
					}
				}}}}
			options := labtest.Options(target.Spec{})
			options.Options, options.Generators, options.OnlyRules = server.Options(t), nil, []string{"tools.input-validated"}
			outcomes := labtest.Run(t, options).Rules
			at := slices.IndexFunc(outcomes, func(o report.RuleOutcome) bool { return o.ID == "tools.input-validated" })
			if outcomes[at].Status != c.want {
				t.Errorf("%q beside %q: %s, want %s", c.invalid, c.valid, outcomes[at].Status, c.want)
			}
		})
	}
}

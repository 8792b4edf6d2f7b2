package shakedown_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/mcp-shakedown/shakedown"
	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// careless is a server that answers every request, even one for a method that it has never heard of.
func careless(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	result := `{}`
	if request.Method == "initialize" {
		result = `{"protocolVersion":"2025-11-25","capabilities":{},"serverInfo":{"name":"careless","version":"1"}}`
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
}

func ExampleRun() {
	server := httptest.NewServer(http.HandlerFunc(careless))
	defer server.Close()

	report, err := shakedown.Run(context.Background(), shakedown.Target{URL: server.URL}, shakedown.Options{
		Suites:   []shakedown.Suite{shakedown.Conformance},
		Revision: "2025-11-25",
		Rules:    []string{"jsonrpc.method-not-found"},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Findings {
		fmt.Println(report.Server.Name, "breaks", finding.RuleID)
	}
	// Output: careless breaks jsonrpc.method-not-found
}

func ExampleRun_extension() {
	server := httptest.NewServer(http.HandlerFunc(careless))
	defer server.Close()

	noGuests := &rule.Rule{
		ID: "house.no-guests", Level: rule.Practice, Severity: rule.High,
		Title: "Tools are listed to a guest", Fix: "Refuse a request whose tenant is guest.",
		Probe: func(s *rule.Session) {
			s.Request("tools/list", scenario.Object{"_meta": scenario.Object{"com.example/tenant": "guest"}}, rule.Label("guest"))
		},
		Check: func(p *rule.Pass) {
			for x := range p.Labelled("guest") {
				p.Expect(x.Result() == nil, x, "listed", "A guest got the list of tools.")
			}
		},
	}

	report, err := shakedown.Run(context.Background(), shakedown.Target{URL: server.URL}, shakedown.Options{
		Suites:     []shakedown.Suite{shakedown.Conformance},
		Revision:   "2025-11-25",
		Rules:      []string{"house.*"},
		Extensions: []extend.Extension{{Rules: []*rule.Rule{noGuests}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Findings {
		fmt.Println(finding.Severity, finding.Message)
	}
	// Output: high A guest got the list of tools.
}

// Command library tests the server whose command it is given, as in: go run ./library node server.js
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/mcp-shakedown/shakedown"
)

func main() {
	report, err := shakedown.Run(context.Background(), shakedown.Target{Command: os.Args[1:]}, shakedown.Options{
		Suites: []shakedown.Suite{shakedown.Fuzz, shakedown.Scorecard},
		Cases:  300,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range report.Findings {
		fmt.Printf("%s %s: %q\n", finding.Severity, finding.RuleID, finding.Message)
	}
	fmt.Printf("%d cases; %d of %d tools have an output schema\n", report.Cases, report.Scorecard.ToolsWithOutputSchema, report.Scorecard.Tools)
	if report.Failed() {
		os.Exit(1)
	}
}

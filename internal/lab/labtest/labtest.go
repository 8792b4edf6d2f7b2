// Package labtest lets tests run campaigns on the lab: in memory, or as a real process by running the test binary again.
package labtest

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/lab"
	"github.com/mcp-shakedown/shakedown/internal/rules"
	"github.com/mcp-shakedown/shakedown/internal/source/fuzz"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

const serveArgument = "serve-lab"

// Main is the TestMain of a package that uses Command.
func Main(m *testing.M) {
	ServeIfAsked()
	os.Exit(m.Run())
}

// ServeIfAsked turns the process into the lab, and never returns, if Command started it.
func ServeIfAsked() {
	if len(os.Args) != 4 || os.Args[1] != serveArgument {
		return
	}
	server, err := lab.New(lab.Options{Defects: strings.Fields(os.Args[2]), Revisions: strings.Fields(os.Args[3])})
	if err == nil {
		err = server.ServeStdio(context.Background(), os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Command returns the command line of a lab on stdio.
func Command(options lab.Options) []string {
	return []string{os.Args[0], serveArgument, strings.Join(options.Defects, " "), strings.Join(options.Revisions, " ")}
}

// Target returns a lab on a transport. Over HTTP it runs inside the test, until the test ends.
func Target(t testing.TB, transportName string, options lab.Options) target.Spec {
	t.Helper()
	if transportName == transport.Stdio {
		// The race detector otherwise holds every exit for a second.
		return target.Spec{Command: Command(options), Env: map[string]string{"GORACE": "atexit_sleep_ms=0", lab.KeyVariable: "key-for-the-lab-4711"}}
	}
	server, err := lab.New(options)
	if err != nil {
		t.Fatal(err)
	}
	listener := httptest.NewServer(server.Handler())
	t.Cleanup(listener.Close)
	return at(transportName, listener.Listener.Addr().String())
}

func at(transportName, host string) target.Spec {
	address := map[string]string{transport.Streamable: "http://" + host + "/mcp", transport.SSE: "http://" + host + "/sse",
		transport.WebSocket: "ws://" + host + "/ws"}
	return target.Spec{URL: address[transportName], Transport: transportName}
}

// Options are those of a small run with every rule and generator, in which all but destructive tools are allowed.
// Only its count of cases ends it, so that a busy machine plays the same ones.
func Options(spec target.Spec) campaign.Options {
	options := campaign.Options{Seed: 1, Cases: 400, Duration: time.Hour, Workers: 1, Confirmations: 1,
		Restart: campaign.OnFailure, FailOn: rule.High, Rules: rules.All(), Probes: true, Generators: fuzz.Generators()}
	options.Target, options.AllowTools = spec, []string{"*"}
	return options
}

// Run runs a campaign that must not fail.
func Run(t testing.TB, options campaign.Options) *report.Report {
	t.Helper()
	r, err := campaign.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

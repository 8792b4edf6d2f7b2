package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/shellwords"
	"github.com/mcp-shakedown/shakedown/internal/config"
	"github.com/mcp-shakedown/shakedown/transport"
)

// fuzzerFlags are those of mcp-fuzzer that are other words for ours.
type fuzzerFlags struct {
	protocol, endpoint, logLevel, revision, outputDir string
	toolTimeout                                       time.Duration
}

// These flags of mcp-fuzzer are accepted, and named in a note. A containing one gets a pointer to --sandbox.
var (
	idleSwitches = strings.Fields("stateful havoc corpus spec-guard security-audit no-safety enable-safety-system no-network")
	idleOptions  = strings.Fields("stateful-runs protocol-phase max-concurrency transport-retries watchdog-check-interval watchdog-process-timeout " +
		"watchdog-extra-buffer watchdog-max-hang-time fs-root allow-host")
	containing = strings.Fields("enable-safety-system no-network fs-root allow-host")
)

func (f *fuzzerFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.endpoint, "endpoint", "", "the server's URL, or its `command` as one string")
	flags.StringVar(&f.protocol, "protocol", "", "`what` the endpoint is: stdio, http, sse or websocket (default: detected)")
	flags.StringVar(&f.logLevel, "log-level", "", "as --verbose, if this `level` is INFO or DEBUG")
	flags.StringVar(&f.revision, "spec-schema-version", "", "as --spec `revision`")
	flags.StringVar(&f.outputDir, "output-dir", "", "as --report-dir `folder`")
	flags.Var(seconds{&f.toolTimeout}, "tool-timeout", "as --timeout")
	for _, name := range idleSwitches {
		flags.Bool(name, false, "")
	}
	for _, name := range idleOptions {
		flags.String(name, "", "")
	}
	for _, name := range slices.Concat(idleSwitches, idleOptions, []string{"log-level", "spec-schema-version", "output-dir", "tool-timeout"}) {
		flags.Lookup(name).Hidden = true
		_ = flags.SetAnnotation(name, config.NotAKey, nil)
	}
}

func (f *fuzzerFlags) translate(a *app, cmd *cobra.Command, args []string, into *fuzzFlags) error {
	into.target.revision, into.reportDir = cmp.Or(f.revision, into.target.revision), cmp.Or(f.outputDir, into.reportDir)
	into.target.Timeout = cmp.Or(f.toolTimeout, into.target.Timeout)
	into.verbose = into.verbose || strings.EqualFold(f.logLevel, "info") || strings.EqualFold(f.logLevel, "debug")
	for _, name := range slices.Concat(idleSwitches, idleOptions) {
		switch {
		case !cmd.Flags().Changed(name):
		case slices.Contains(containing, name):
			a.notef("--%s has no effect here; --sandbox keeps a started server from your files and the network", name)
		default:
			a.notef("--%s has no effect here", name)
		}
	}
	protocol, endpoint := strings.ToLower(f.protocol), strings.TrimSpace(f.endpoint)
	isURL := strings.Contains(endpoint, "://") && !strings.Contains(endpoint, " ")
	switch _, command := splitAtDash(cmd, args); {
	case !slices.Contains([]string{"", "stdio", "http", "https", "streamablehttp", "sse", "websocket"}, protocol):
		return fmt.Errorf("unknown --protocol %q; use stdio, http, sse or websocket", f.protocol)
	case !cmd.Flags().Changed("endpoint"):
	case endpoint == "":
		return errors.New("--endpoint is empty; give the server's URL or its command")
	case isURL && protocol == "stdio", !isURL && protocol != "" && protocol != "stdio":
		return fmt.Errorf("--protocol %s does not fit --endpoint %q; stdio takes a command, and the others a URL such as http://127.0.0.1:3000/mcp", protocol, endpoint)
	case isURL && cmd.Flags().Changed("url"), !isURL && len(command) > 0:
		return errors.New("the server is named twice; leave out --endpoint")
	case isURL:
		// The others are detected: what mcp-fuzzer calls sse is not the specification's HTTP+SSE.
		into.target.Target.URL = endpoint
		if protocol == "websocket" {
			into.target.Target.Transport = transport.WebSocket
		}
	default:
		var err error
		if into.target.Target.Command, err = shellwords.Split(endpoint); err != nil {
			return fmt.Errorf("--endpoint: %w", err)
		}
	}
	return nil
}

package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
)

// conformPatience is only a backstop: the probes are few, but a server that starts slowly needs time for them all.
const conformPatience = 5 * time.Minute

// validatorFlags are those of mcp-validator's HTTP tester that no other command has.
type validatorFlags struct {
	serverURL, revision string
	retries             int
	retryInterval       time.Duration
}

// conformance is what conform --json prints: run.json, with the findings and the matrix.
type conformance struct {
	*report.Report
	Findings []*rule.Finding `json:"findings"`
	Matrix   report.Matrix   `json:"matrix"`
}

func (a *app) conformCommand() *cobra.Command {
	var flags runFlags
	var validator validatorFlags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "conform [flags] [-- COMMAND...]",
		Short: "Check a server against the specification, in every revision that it agrees to",
		Example: "  shakedown conform -- node server.js\n  shakedown conform --url http://127.0.0.1:3000/mcp --spec 2025-11-25 --fail-on medium\n" +
			"  shakedown conform --json --rule 'tools.*' -- python server.py",
		Args: onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := validator.translate(&flags.target); err != nil {
				return err
			}
			options, err := flags.options(a, cmd, args)
			if err != nil {
				return err
			}
			options.Cases = 0 // which leaves the probes, and one call of each allowed tool
			if flags.durationMs == 0 {
				options.Duration = max(options.Duration, conformPatience)
			}
			began := false
			show := func(r *report.Report) error {
				began = true
				if asJSON {
					return a.printJSON(conformance{r, r.Findings, r.Matrix()})
				}
				return render.Conformance(a.stdout, r)
			}
			for retries := validator.retries; ; retries-- {
				err := a.runCampaign(cmd.Context(), &flags, options, show)
				if began || retries == 0 || !errors.As(err, new(*target.UnavailableError)) {
					return err
				}
				a.notef("%v; trying again in %s", err, validator.retryInterval)
				pause(cmd.Context(), validator.retryInterval)
			}
		},
	}
	flags.add(cmd, rig.DefaultTimeout)
	validator.add(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each rule's outcome, the findings and the matrix as JSON")
	// These steer generated cases. They stay legal, so that one set of arguments serves run and conform.
	for _, name := range []string{"cases", "corpus-dir", "seed-journal", "coverage-feedback"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	return cmd
}

func (v *validatorFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	v.retryInterval = 2 * time.Second
	flags.StringVar(&v.serverURL, "server-url", "", "as --url, but a `URL` without a path gets /mcp")
	flags.StringVar(&v.revision, "protocol-version", "", "as --spec `revision`")
	flags.IntVar(&v.retries, "max-retries", 0, "try again this `number` of times if the server cannot be reached")
	flags.Var(seconds{&v.retryInterval}, "retry-interval", "how long to wait before each of those tries")
}

func (v *validatorFlags) translate(into *targetFlags) error {
	if v.retries < 0 {
		return fmt.Errorf("--max-retries is %d; it must be 0 or more", v.retries)
	}
	address, err := url.Parse(v.serverURL)
	parsed := err == nil && address.Host != ""
	if parsed && (address.Path == "" || address.Path == "/") {
		address.Path = "/mcp"
		v.serverURL = address.String()
	}
	into.Target.URL, into.revision = cmp.Or(v.serverURL, into.Target.URL), cmp.Or(v.revision, into.revision)
	return nil
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

package command

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/source/scorecard"
	"github.com/mcp-shakedown/shakedown/report"
)

const scanTimeout = 20 * time.Second

// scoreGate is a least score, below which scan exits 1.
type scoreGate struct {
	flag, subject string
	score         func(*report.Scorecard) *float64
	least         float64
}

type scanFlags struct {
	target        targetFlags
	name          string
	asJSON, badge bool
	samples       int
	gates         []*scoreGate
}

func (a *app) scanCommand() *cobra.Command {
	flags := scanFlags{gates: []*scoreGate{
		{flag: "min-error-handling", subject: "error probes handled",
			score: func(c *report.Scorecard) *float64 { return c.ErrorHandlingScore }},
		{flag: "min-output-schema", subject: "tools with an output schema",
			score: func(c *report.Scorecard) *float64 { return c.OutputSchemaCoverage }},
		{flag: "min-enforceable", subject: "tools with an enforceable schema",
			score: func(c *report.Scorecard) *float64 { return c.EnforceableRate }},
	}}
	cmd := &cobra.Command{
		Use:   "scan [flags] [-- COMMAND...]",
		Short: "Score a server's error handling, output schemas and tool definitions",
		Example: "  shakedown scan -- node server.js\n  shakedown scan --json --url http://127.0.0.1:3000/mcp\n" +
			"  shakedown scan --min-error-handling 1 --min-output-schema 0.8 -- python server.py",
		Args: onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error { return a.scan(cmd, args, &flags) },
	}
	flags.target.add(cmd, scanTimeout)
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the scorecard as JSON")
	cmd.Flags().BoolVar(&flags.badge, "badge", false, "print the JSON of a shields.io endpoint badge")
	cmd.Flags().StringVar(&flags.name, "name", "", "the `label` of the server in the scorecard")
	cmd.Flags().IntVar(&flags.samples, "sample", 0,
		"call each allowed tool this `number` of times, to suggest schemas from its output")
	for _, gate := range flags.gates {
		cmd.Flags().Float64Var(&gate.least, gate.flag, 0,
			"exit 1 if the share of "+gate.subject+" is below this `fraction`")
	}
	return cmd
}

func (a *app) scan(cmd *cobra.Command, args []string, flags *scanFlags) error {
	options, err := flags.target.options(a, cmd, args)
	if err != nil {
		return err
	}
	for _, gate := range flags.gates {
		if inRange := gate.least >= 0 && gate.least <= 1; !inRange {
			return fmt.Errorf("--%s is %v; write a fraction from 0 to 1, such as 0.8", gate.flag, gate.least)
		}
	}
	if flags.samples < 0 {
		return fmt.Errorf("--sample is %d; write how often to call each tool, such as 10", flags.samples)
	}
	options.AllowNonLoopback = true // it sends only what an ordinary client might
	card, scanErr := campaign.Scan(cmd.Context(), options, flags.target.revision, flags.samples)
	if card == nil || cmd.Context().Err() != nil {
		return scanErr
	}
	if scanErr != nil {
		card.Notes = append(card.Notes, scanErr.Error())
	}
	if err := errors.Join(scanErr, a.printScorecard(card, flags, scanErr == nil)); err != nil {
		return err
	}
	for _, gate := range flags.gates {
		share := 0.0
		if score := gate.score(card); score != nil {
			share = *score
		}
		if share < gate.least {
			a.notef("the share of %s is %.3g, below --%s %v", gate.subject, share, gate.flag, gate.least)
			err = exitCode(exitFindings)
		}
	}
	return err
}

func (a *app) printScorecard(card *report.Scorecard, flags *scanFlags, scored bool) error {
	if own := jsonvalue.String(card.ServerInfo, "name"); flags.name != "" {
		card.Name = flags.name
	} else if own != "" && !flags.asJSON {
		card.Name = own + " " + jsonvalue.String(card.ServerInfo, "version")
	}
	switch {
	case flags.badge:
		return a.printJSON(scorecard.NewBadge(card))
	case flags.asJSON:
		return a.printJSON(card)
	case !scored:
		return nil
	}
	return a.print(render.Scan(card, render.IsTerminal(a.stdout)))
}

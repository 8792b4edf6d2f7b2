package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/campaign"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/source/isolation"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// actorFlags name actors, each as NAME=VARIABLE.
type actorFlags struct{ strangers, readOnly []string }

func (f *actorFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.strangers, "actor", nil,
		"a user and the variable that holds their token, as `NAME=VARIABLE`; give two to find what leaks between them")
	cmd.Flags().StringArrayVar(&f.readOnly, "read-only-actor", nil, "a user who may only read, as `NAME=VARIABLE`")
}

// actors returns those of the flags, and those of the config that have other names. The read-only ones come last.
func (f *actorFlags) actors(configured []target.Actor) ([]target.Actor, error) {
	var all []target.Actor
	for i, pair := range slices.Concat(f.strangers, f.readOnly) {
		name, variable, _ := strings.Cut(pair, "=")
		switch {
		case name == "" || !contract.VariableName(variable): // the value is not quoted, as it may be the token itself
			return nil, errors.New("an actor is a name and the name of a variable, as in --actor alice=ALICE_TOKEN")
		case name == scenario.Anonymous || hasActor(all, name):
			return nil, fmt.Errorf("the name %q is taken; give each actor a name of its own", name)
		}
		all = append(all, target.Actor{Name: name, TokenEnv: variable, ReadOnly: i >= len(f.strangers)})
	}
	for _, actor := range configured {
		if !hasActor(all, actor.Name) {
			all = append(all, actor)
		}
	}
	writers := slices.DeleteFunc(slices.Clone(all), func(a target.Actor) bool { return a.ReadOnly })
	return append(writers, slices.DeleteFunc(all, func(a target.Actor) bool { return !a.ReadOnly })...), nil
}

// isolationOf returns the source of the cases between actors, or nil if there are not two.
func isolationOf(actors []target.Actor, shared []string) (*isolation.Source, error) {
	source := &isolation.Source{Shared: shared}
	for _, actor := range actors {
		if actor.ReadOnly {
			source.ReadOnly = append(source.ReadOnly, actor.Name)
		} else {
			source.Strangers = append(source.Strangers, actor.Name)
		}
	}
	switch {
	case len(source.ReadOnly) > 0 && len(source.Strangers) == 0:
		return nil, errors.New("a read-only actor is compared with one who may write; add that one with --actor")
	case len(actors) < 2:
		return nil, nil
	}
	return source, nil
}

// runBetweenActors is campaign.Run, with the cases between actors where there are two.
func (a *app) runBetweenActors(ctx context.Context, options campaign.Options, shared []string) (*report.Report, error) {
	source, err := isolationOf(options.Target.Actors, shared)
	if err != nil {
		return nil, err
	}
	if source == nil || len(options.Generators) == 0 {
		return campaign.Run(ctx, options)
	}
	source.Corrections = a.config.Links()
	options.Generators = slices.Insert(slices.Clone(options.Generators), 0, source.Generator())
	r, err := campaign.Run(ctx, options)
	gaps, badActors := source.Outcome()
	if r != nil {
		r.NotTested = append(r.NotTested, gaps...)
	}
	return r, cmp.Or(err, badActors)
}

const sharedUsage = "the tools, resources and prompts that match this `glob` are meant for all actors"

func hasActor(actors []target.Actor, name string) bool {
	return slices.ContainsFunc(actors, func(a target.Actor) bool { return a.Name == name })
}

package command

import (
	"context"
	"sync"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/plugin"
	"github.com/mcp-shakedown/shakedown/internal/registry"
)

// plugins are the programs that --plugin started.
type plugins struct {
	running map[string]*plugin.Plugin
	// interrupt ends the command once one has failed.
	interrupt context.CancelFunc

	mu  sync.Mutex
	err error
}

const pluginFlag = "plugin"

func addPluginFlag(cmd *cobra.Command) {
	cmd.Flags().StringArray(pluginFlag, nil, "add the generators, rules, reporters and coverage providers of this `program`")
}

// extend registers extensions.
func (a *app) extend(extensions ...extend.Extension) error {
	if a.registry == nil {
		a.registry = registry.New()
	}
	for _, each := range extensions {
		if err := a.registry.Add(each); err != nil {
			return err
		}
	}
	a.rules, a.generators, a.reporters, a.transports = a.registry.Rules, a.registry.Generators, a.registry.Reporters, a.registry.Transports
	return nil
}

// startPlugins starts those that the command's flag names, once each.
func (a *app) startPlugins(cmd *cobra.Command) error {
	commands, _ := cmd.Flags().GetStringArray(pluginFlag) // a command without the flag has none
	for _, command := range commands {
		if a.plugins.running[command] != nil {
			continue
		}
		started, err := plugin.Start(cmd.Context(), plugin.Options{Command: command, Patience: plugin.DefaultPatience, Redact: a.secrets.Redact, OnFailure: a.plugins.fail})
		if err != nil {
			return err
		}
		a.plugins.running[command] = started
		if err := a.extend(started.Extension); err != nil {
			return started.Named(err)
		}
	}
	return nil
}

func (p *plugins) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		p.err = err
		p.interrupt()
	}
}

// close stops them all, and returns the first failure.
func (p *plugins) close() error {
	for _, each := range p.running {
		each.Close()
	}
	return p.err
}

// execute runs the command with the extensions. A plugin's failure outranks whatever followed from it.
func (a *app) execute(ctx context.Context, args []string, extensions []extend.Extension) error {
	if err := a.extend(extensions...); err != nil {
		return err
	}
	ctx, a.plugins.interrupt = context.WithCancel(ctx)
	defer a.plugins.interrupt()
	a.plugins.running = map[string]*plugin.Plugin{}
	root := a.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if failure := a.plugins.close(); failure != nil {
		return failure
	}
	return err
}

// Package command holds the commands of the shakedown binary.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/extend"
	"github.com/mcp-shakedown/shakedown/internal/base/version"
	"github.com/mcp-shakedown/shakedown/internal/config"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/registry"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/report"
	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/transport"
)

// The exit codes.
const (
	exitFindings    = 1
	exitUsage       = 2
	exitUnavailable = 3
	exitInterrupted = 130
)

// exitCode ends a command that has already said all there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// app is what the commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	secrets        *secret.Set
	config         config.Config
	// storedIn is the folder of the report that the command wrote, once it has.
	storedIn string

	extensions []extend.Extension
	registry   *registry.Registry
	plugins    plugins
	rules      []*rule.Rule
	generators []extend.Generator
	reporters  []report.Reporter
	// transports are those beyond the built-in ones.
	transports []transport.Transport
}

// Execute runs one command line and returns its exit code.
func Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer, extensions ...extend.Extension) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, secrets: &secret.Set{}, extensions: extensions}
	err := a.execute(ctx, args, extensions)
	var code exitCode
	var unavailable *target.UnavailableError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case ctx.Err() != nil && a.storedIn == "":
		a.notef("shakedown: interrupted; no report was written")
		return exitInterrupted
	case ctx.Err() != nil:
		a.notef("shakedown: interrupted; what was found so far is in %s", a.storedIn)
		return exitInterrupted
	}
	a.notef("shakedown: %v", err)
	if errors.As(err, &unavailable) {
		return exitUnavailable
	}
	return exitUsage
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:     "shakedown",
		Short:   "Find out what is wrong with an MCP server, with proof",
		Example: "  shakedown demo\n  shakedown run -- node server.js\n  shakedown run --url http://127.0.0.1:3000/mcp",
		Version: version.Version, SilenceUsage: true, SilenceErrors: true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("shakedown {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		a.authCommand(),
		a.actionCommand(),
		a.callCommand(),
		a.conformCommand(),
		a.demoCommand(),
		a.diffCommand(),
		a.explainCommand(),
		a.faultsCommand(),
		a.fuzzCommand(),
		a.hostsCommand(),
		a.initCommand(),
		a.inspectCommand(),
		a.labCommand(),
		a.listCommand(),
		a.mergeCommand(),
		a.minimizeCommand(),
		a.replayCommand(),
		a.reportCommand(),
		a.runCommand(),
		a.scanCommand(),
		a.snapshotCommand(),
		a.testCommand(),
		a.versionCommand(),
		a.wrapCommand(),
	)
	addStandardCommands(root)
	groupFlagsInHelp(root)
	addConfigFlags(root)
	root.PersistentPreRunE = a.configure
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  shakedown version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.print("shakedown " + version.Version + "\n") },
	}
}

// notef writes to stderr. The text may quote a server, so it is redacted and made inert.
func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, render.InertLines(a.secrets.RedactCut(fmt.Sprintf(format, args...))))
}

// print writes a result to stdout, without secrets. JSON, which may quote a server, is made inert.
func (a *app) print(text string) error {
	_, err := io.WriteString(a.stdout, render.InertJSON(a.secrets.Redact(text)))
	return err
}

func (a *app) printJSON(value any) error {
	data, err := jsonvalue.Indent(value)
	if err != nil {
		return err
	}
	return a.print(string(data))
}

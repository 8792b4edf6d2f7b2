package command

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/base/limit"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
)

// targetFlags say which server to talk to, and what may be done to it.
type targetFlags struct {
	rig.Options
	actors    actorFlags
	env       []string
	limits    []string
	passPorts []string
	revision  string
	timeoutMs int
	debug     bool
}

// seconds is a flag that takes a number of seconds, or a duration with its unit.
type seconds struct{ value *time.Duration }

func (s seconds) Type() string   { return "seconds" }
func (s seconds) String() string { return strconv.FormatFloat(s.value.Seconds(), 'f', -1, 64) }

func (s seconds) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil {
		duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || duration <= 0 {
		return fmt.Errorf("write a positive number of seconds, such as 5 or 0.5")
	}
	*s.value = duration
	return nil
}

func (t *targetFlags) add(cmd *cobra.Command, timeout time.Duration) {
	flags := cmd.Flags()
	t.Timeout, t.StartupTimeout = timeout, rig.DefaultStartupTimeout
	flags.StringVar(&t.Target.URL, "url", "", "attach to the server at this `URL`; with a command, start it and wait for the URL")
	flags.StringVar(&t.Target.ClientConfig, "mcp-config", "", "take the server from an MCP client's `file`, such as .mcp.json")
	flags.StringVar(&t.Target.ClientServer, "server", "", "the server's `name` in that file, if it has several")
	flags.StringVar(&t.Target.Transport, "transport", "", "the transport's `name`: stdio, streamable-http, sse or websocket (default: detected)")
	flags.StringVar(&t.revision, "spec", "", "use only this protocol `revision` (default: all that the server agrees to)")
	flags.StringArrayVar(&t.env, "env", nil, "give the server `NAME=VALUE`, or NAME from this environment")
	flags.BoolVar(&t.Target.InheritEnv, "inherit-env", false, "give the server this whole environment, not just PATH, HOME and the few that clients pass")
	flags.StringVar(&t.Target.Dir, "cwd", "", "start the server in this `folder`")
	flags.StringVar(&t.Target.Reset, "reset", "", "run this shell `command` before each start, to clear the server's stored state")
	flags.StringArrayVar(&t.Target.Headers, "header", nil, "send `'Name: value'` with each HTTP request; ${VAR} is read from the environment")
	flags.StringVar(&t.CACert, "ca-cert", "", "also trust the certificates in this PEM `file`, for https:// and wss://")
	addCredentialFlags(cmd, &t.Credentials)
	t.actors.add(cmd)
	flags.StringArrayVar(&t.AllowTools, "allow-tool", nil, "also call tools that match this `glob`; a destructive one needs its exact name")
	flags.StringArrayVar(&t.DenyTools, "deny-tool", nil, "never call tools that match this `glob`")
	t.addWorldFlags(cmd)
	addPluginFlag(cmd)
	flags.BoolVar(&t.AllowNonLoopback, "allow-non-loopback", false, "allow a server on another host, which you must be permitted to test")
	flags.Var(seconds{&t.Timeout}, "timeout", "how long to wait for a response")
	flags.IntVar(&t.timeoutMs, "timeout-ms", 0, "--timeout in `milliseconds`")
	flags.Var(seconds{&t.StartupTimeout}, "startup-timeout", "how long the server may take to start")
	flags.IntVar(&t.MaxMessageBytes, "max-message-bytes", 0, "the largest message read from the server, in `bytes` (default 16 MiB)")
	flags.StringArrayVar(&t.limits, "limit", nil, "raise one of the limits that 'shakedown list limits' shows, as `NAME=N`")
	flags.BoolVar(&t.debug, "debug", false, "print each message that is sent or received to stderr")
	flags.Float64Var(&t.Rate, "rate", 0, "send at most this `number` of requests a second")
}

// splitAtDash separates a command's own arguments from the server's command line.
func splitAtDash(cmd *cobra.Command, args []string) (own, server []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

// onlyServerCommand is the Args of a command that takes nothing before --.
func onlyServerCommand(cmd *cobra.Command, args []string) error {
	if own, _ := splitAtDash(cmd, args); len(own) > 0 {
		return fmt.Errorf("unexpected argument %q; put the server's command after --, or pass its address with --url", own[0])
	}
	return nil
}

// options completes the flags with the server's command line.
func (t *targetFlags) options(a *app, cmd *cobra.Command, args []string) (rig.Options, error) {
	options := t.Options
	if err := a.startPlugins(cmd); err != nil {
		return options, err
	}
	options.Credentials.Login.Browse = a.browse
	if t.debug {
		options.Debug = a.debugLog()
	}
	options.Secrets, options.Transports, options.Target.Env = a.secrets, a.transports, map[string]string{}
	if _, server := splitAtDash(cmd, args); len(server) > 0 {
		options.Target.Command = server
	} else if a.config.Command != nil {
		options.Target.Command = a.config.Command
	}
	if t.timeoutMs < 0 {
		return options, fmt.Errorf("--timeout-ms is %d; it must be positive", t.timeoutMs)
	} else if t.timeoutMs > 0 {
		options.Timeout = time.Duration(t.timeoutMs) * time.Millisecond
	}
	for _, setting := range t.limits {
		if err := limit.Set(setting); err != nil {
			return options, err
		}
	}
	for _, variable := range t.env {
		name, value, set := strings.Cut(variable, "=")
		if !set {
			value, set = os.LookupEnv(name)
		}
		if name == "" || !set {
			return options, fmt.Errorf("--env %s has no value; write NAME=VALUE, or export it first", name)
		}
		options.Target.Env[name] = value
	}
	var err error
	options.Target.Actors, err = t.actors.actors(a.config.Actors)
	if err != nil {
		return options, err
	}
	if options.Target, err = a.withClientServer(options.Target); err != nil {
		return options, err
	}
	options.Note = func(text string) { a.notef("%s", text) }
	if err := t.completeWorld(a, &options.Target); err != nil {
		return options, err
	}
	if t.revision != "" {
		return options, protocol.CheckRevision(t.revision)
	}
	return options, nil
}

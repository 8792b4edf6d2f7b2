package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/play/rig"
	"github.com/mcp-shakedown/shakedown/internal/proxy"
	"github.com/mcp-shakedown/shakedown/internal/proxy/fault"
	"github.com/mcp-shakedown/shakedown/internal/proxy/journal"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/transport"
)

type wrapFlags struct {
	target                target.Spec
	faults, only          []string
	tool, nth             string
	probability           float64
	seed                  int64
	journal, listen, cert string
}

func (a *app) wrapCommand() *cobra.Command {
	var f wrapFlags
	cmd := &cobra.Command{
		Use:   "wrap [flags] [-- COMMAND...]",
		Short: "Stand in for a server in a client's config, inject faults, and record what the client does",
		Example: "  shakedown wrap --faults timeout,corrupt -p 0.3 --journal drill.jsonl -- node server.js\n" +
			"  shakedown wrap --faults 'error:code=-32000,tool=search,nth=2' --url http://127.0.0.1:3000/mcp\n" +
			"  shakedown wrap --faults rate_limit --listen 4000 -- node server.js",
		Args: onlyServerCommand,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, f.target.Command = splitAtDash(cmd, args)
			if !cmd.Flags().Changed("seed") {
				f.seed = rand.Int64N(100_000) // short enough to retype
			}
			return a.wrap(cmd.Context(), &f)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.faults, "faults", nil, "the `list` to draw from, as in timeout,corrupt or 'truncate:keep=4;timeout'; see shakedown faults")
	flags.StringSliceVar(&f.only, "only", nil, "aim at the responses to these `methods` (default: tools/call, or tools/list for faults of the list)")
	flags.StringVar(&f.tool, "tool", "", "aim only at calls of tools that match this `glob`")
	flags.StringVar(&f.nth, "nth", "", "aim only at this `call`, or range of calls: 2, 2-4 or 2-")
	flags.Float64VarP(&f.probability, "probability", "p", 1, "the `chance`, from 0 to 1, that a response aimed at gets a fault")
	flags.Int64Var(&f.seed, "seed", 0, "the `number` that fixes the faults (default: random)")
	flags.StringVar(&f.journal, "journal", "", "append the traffic, the faults, the client's reactions and the rules' findings to this `file`")
	flags.StringVar(&f.listen, "listen", "", "serve Streamable HTTP on this loopback `port`, not stdio; 0 picks a free one")
	flags.StringVar(&f.target.URL, "url", "", "relay to the server at this `URL`, in place of a command")
	flags.StringVar(&f.target.Transport, "transport", "", "the `name` of the URL's transport: streamable-http, sse or websocket (default: by its scheme)")
	flags.StringArrayVar(&f.target.Headers, "header", nil, "send `'Name: value'` with each request to the URL; ${VAR} is read from the environment")
	flags.StringVar(&f.cert, "ca-cert", "", "also trust the certificates in this PEM `file`")
	return cmd
}

func (a *app) faultPlan(f *wrapFlags) (*fault.Plan, error) {
	faults, err := fault.Parse(strings.Join(f.faults, ";"))
	if err := cmp.Or(err, fault.Limit(faults, f.tool, f.nth)); err != nil {
		return nil, err
	}
	if inRange := f.probability >= 0 && f.probability <= 1; !inRange {
		return nil, fmt.Errorf("--probability is %v; write a number from 0 to 1", f.probability)
	}
	plan := &fault.Plan{Faults: faults, Probability: f.probability, Seed: uint64(f.seed)}
	for _, method := range f.only {
		method = strings.TrimSpace(method)
		if method != "" {
			plan.Only = append(plan.Only, method)
			if !protocol.Exists(method) {
				a.notef("shakedown wrap: --only names %q, which is no method of MCP", method)
			}
		}
	}
	for _, each := range faults {
		if each.NeedsHTTP() && f.listen == "" {
			return nil, fmt.Errorf("%s is an HTTP status, which a client on stdio cannot meet; add --listen PORT, and point the client there", each.Name)
		}
		if plan.Only != nil && !slices.ContainsFunc(plan.Only, func(method string) bool { return plan.Aims(each, method) }) {
			a.notef("shakedown wrap: %s fits none of the methods in --only, so it will never be injected", each.Name)
		}
	}
	return plan, nil
}

// wrapEndpoint says how the server is reached, and registers every credential that is known beforehand.
func (a *app) wrapEndpoint(f *wrapFlags) (via transport.Transport, endpoint transport.Endpoint, err error) {
	spec := f.target
	switch {
	case !spec.Started() && spec.URL == "":
		return via, endpoint, errors.New("no server given; put its command after --, or pass --url")
	case spec.Started() && spec.URL != "":
		return via, endpoint, errors.New("wrap takes a command or --url, not both; start the server yourself, and pass only --url")
	case spec.Started() && len(spec.Headers) > 0:
		return via, endpoint, errors.New("--header needs --url; a server on stdio gets its credentials from the environment")
	}
	network := guard.Network{AllowNonLoopback: true}.For(spec.URL) // it sends only what the client does
	endpoint = transport.Endpoint{URL: spec.URL, Dial: network.Dial}
	var urlErr, headerErr, trustErr error
	if spec.URL != "" {
		urlErr = network.CheckURL(spec.URL)
	}
	endpoint.Header, headerErr = spec.Resolve(a.secrets)
	endpoint.TLS, trustErr = rig.TrustCA(f.cert)
	via, err = rig.ChooseTransport(spec, rig.Transports(a.transports))
	relayable := via.Name == transport.Stdio || via.Name == transport.Streamable
	if err == nil && f.listen != "" && !relayable {
		err = fmt.Errorf("--listen relays to stdio and Streamable HTTP; for %s, put `shakedown wrap --transport %[1]s --url URL` after --", via.Name)
	}
	journal.RegisterSecrets(a.secrets, spec)
	if urlErr == nil && oauth.Origin(spec.URL) != "" && rig.CarriesSecret(a.secrets, spec.URL, endpoint.Header) {
		urlErr = oauth.CheckPrivate(spec.URL)
	}
	return via, endpoint, cmp.Or(urlErr, headerErr, trustErr, err)
}

func (a *app) wrap(ctx context.Context, f *wrapFlags) error {
	plan, err := a.faultPlan(f)
	if err != nil {
		return err
	}
	via, endpoint, err := a.wrapEndpoint(f)
	if err != nil {
		return err
	}
	var listener net.Listener
	if f.listen != "" {
		if listener, err = proxy.Listen(f.listen); err != nil {
			return err
		}
		defer func() { _ = listener.Close() }()
	}
	options := proxy.Options{Plan: plan, Rules: a.rules, Transport: via.Name, Secrets: a.secrets, Stderr: a.stderr}
	if f.journal != "" {
		start := journal.Entry{Target: f.target.String(), Faults: strings.Join(f.faults, ";"), Seed: &plan.Seed}
		if options.Journal, err = journal.Open(f.journal, start, a.secrets, func(err error) { a.notef("shakedown wrap: %v", err) }); err != nil {
			return err
		}
	}
	p := proxy.New(options)
	switch {
	case listener != nil:
		err = a.serveProxy(ctx, p, listener, f.target.Command, endpoint)
	case f.target.Started():
		return a.wrapProcess(ctx, p, f.target.Command)
	default:
		err = p.RelayRemote(ctx, via, endpoint, a.stdin, a.stdout)
	}
	p.Close(fmt.Sprint(cmp.Or[any](err, ctx.Err(), "the client ended")))
	return cmp.Or(a.cutStatus(err), ctx.Err())
}

// cutStatus turns the disconnect fault into the failure that it stands for.
func (a *app) cutStatus(err error) error {
	if errors.Is(err, proxy.ErrCut) {
		a.notef("shakedown wrap: %v", err)
		return exitCode(1)
	}
	return err
}

func (a *app) wrapProcess(ctx context.Context, p *proxy.Proxy, command []string) error {
	signals, stop := proxy.TakeSignals()
	defer stop()
	state, err := p.RelayProcess(ctx, command, a.stdin, a.stdout, signals)
	p.Close(fmt.Sprint(cmp.Or[any](err, state)))
	if err != nil {
		return a.cutStatus(err)
	}
	if a.stdin != os.Stdin && !state.Exited() {
		return exitCode(exitInterrupted) // we are a guest in this process, and must not end it
	}
	return exitCode(proxy.ExitLike(state))
}

func (a *app) serveProxy(ctx context.Context, p *proxy.Proxy, listener net.Listener, command []string, endpoint transport.Endpoint) error {
	var server http.RoundTripper
	if len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			return &target.UnavailableError{Reason: fmt.Sprintf("cannot start the server (%v); check its name and PATH", err)}
		}
		bridge := p.NewBridge(command)
		defer bridge.Close()
		server = bridge
	} else {
		address, _ := url.Parse(endpoint.URL) // checked before
		client := &http.Transport{DialContext: endpoint.Dial, TLSClientConfig: endpoint.TLS, DisableCompression: true, MaxIdleConnsPerHost: 64}
		defer client.CloseIdleConnections()
		server = proxy.Upstream{URL: address, Header: endpoint.Header, Client: client}
	}
	a.notef("shakedown wrap listens at http://%s%s", listener.Addr(), proxy.Path)
	return p.Serve(ctx, listener, server)
}

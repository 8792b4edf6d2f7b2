package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/lab/oauthlab"
	"github.com/mcp-shakedown/shakedown/internal/output/evidence"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/source/contract"
	"github.com/mcp-shakedown/shakedown/internal/source/oauthaudit"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/rule"
)

// oauthFlags are those of oauth-test.
type oauthFlags struct {
	oauthaudit.Options
	stage                          stageFlags
	verdicts                       verdictFlags
	variables                      []secretFlag
	browser                        bool
	tool, arguments                string
	canaryTool, canaryArgumentText string
}

// secretFlag names the variable from which a secret is read.
type secretFlag struct{ variable, into *string }

func (a *app) authOAuthCommand() *cobra.Command {
	var f oauthFlags
	cmd := &cobra.Command{
		Use: "oauth-test URL [flags] [-- COMMAND...]", Short: "Check a protected server and its OAuth provider",
		Args: takes("a URL"),
		Example: "  shakedown auth oauth-test http://127.0.0.1:3000/mcp\n" +
			"  shakedown auth oauth-test http://127.0.0.1:3000/mcp --client-id my-client --browser " +
			"--other-resource https://api.example.test",
		RunE: func(cmd *cobra.Command, args []string) error { return a.testOAuth(cmd, args, &f) },
	}
	f.stage.add(cmd)
	f.verdicts.add(cmd)
	flags := cmd.Flags()
	secretFrom := func(into *string, name, what string) {
		f.variables = append(f.variables, secretFlag{flags.String(name, "", "the `variable` that holds "+what), into})
	}
	secretFrom(&f.Tokens.Valid, "token-env", "a valid token")
	secretFrom(&f.Tokens.Expired, "expired-token-env", "an expired token")
	secretFrom(&f.Tokens.WrongAudience, "wrong-audience-token-env", "a valid token for another server")
	secretFrom(&f.Tokens.InsufficientScope, "insufficient-scope-token-env", "a valid token with too little scope")
	secretFrom(&f.ClientSecret, "client-secret-env", "the client's secret")
	flags.StringVar(&f.ClientID, "client-id", "",
		"log in as the client with this `id`, which makes the provider issue codes and tokens")
	flags.BoolVar(&f.Register, "register", false,
		"register clients at the provider, and log in as one unless --client-id is given")
	flags.StringVar(&f.RedirectURI, "redirect-uri", oauth.DefaultRedirectURI, "the client's redirect `URI`")
	flags.BoolVar(&f.browser, "browser", false, "open a browser whenever the provider asks a person to log in")
	flags.StringVar(&f.Scope, "scope", "", "the `scopes` to ask for (default: those that the server names)")
	flags.StringVar(&f.NarrowScope, "narrow-scope", "",
		"`scopes` that the provider grants and that are too little for the server")
	flags.StringVar(&f.OtherResource, "other-resource", "",
		"the `URI` of another server of the same provider, to get a token for; it is not contacted")
	flags.StringVar(&f.tool, "safe-tool", "", "test tokens on a call of this harmless `tool`, not on the list of tools")
	flags.StringVar(&f.arguments, "arguments", "{}", "the arguments of --safe-tool, as a `JSON` object")
	flags.StringVar(&f.canaryTool, "canary-tool", "", "a harmless `tool` that makes an HTTP request downstream")
	flags.StringVar(&f.canaryArgumentText, "canary-arguments", "{}",
		"its arguments, as a `JSON` object in which "+oauthaudit.CanaryMark+" stands for the canary's URL")
	flags.IntVar(&f.CanaryPort, "canary-port", 0,
		"the canary's loopback `port`, for a server that is configured with its downstream")
	return cmd
}

func (a *app) testOAuth(cmd *cobra.Command, args []string, f *oauthFlags) error {
	problems := make([]error, 2)
	f.Protected, problems[0] = toolCall(f.tool, "--arguments", f.arguments)
	f.Canary, problems[1] = toolCall(f.canaryTool, "--canary-arguments", f.canaryArgumentText)
	for _, each := range f.variables {
		*each.into = strings.TrimSpace(os.Getenv(*each.variable))
		a.secrets.Add(*each.into)
		if *each.variable != "" && *each.into == "" {
			problems = append(problems,
				fmt.Errorf("the environment variable %s is not set; export it first", *each.variable))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if f.browser {
		f.Browse = a.browse
	}
	f.Lab = &oauthaudit.Lab{TokenPrefix: oauthlab.TokenPrefix, ClientID: oauthlab.ClientID, Scope: oauthlab.Scope,
		Tool: oauthlab.Tool,
		Found: func() {
			a.notef("this server is the OAuth lab, so the lab's tokens, its client and its tool %s are used",
				oauthlab.Tool)
		}}
	f.Rules = slices.DeleteFunc(slices.Clone(a.rules), func(r *rule.Rule) bool { return r.Area() != "auth" })
	s := staging{target: target.Spec{URL: args[0]}, tools: []string{f.tool, cmp.Or(f.canaryTool, oauthlab.Tool)},
		rules: []string{"auth.*"}}
	var record *evidence.Record
	var applied []*rule.Rule
	found, err := f.stage.run(a, cmd, args, s, func(stage *contract.Stage) (err error) {
		if err := cmp.Or(oauth.CheckPrivate(stage.Rig().Target.URL), f.verdicts.prepare()); err != nil {
			return err
		}
		var checks []oauthaudit.Check
		checks, applied, err = oauthaudit.Run(cmd.Context(), stage, f.Options)
		record = newRecord(stage)
		record.OAuthChecks = checks
		return err
	})
	if err != nil {
		return err
	}
	for _, r := range applied {
		record.OAuthChecks = append(record.OAuthChecks, oauthaudit.RuleCheck(r, found))
	}
	return f.verdicts.conclude(a, record)
}

package command

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcp-shakedown/shakedown/internal/output/render"
	"github.com/mcp-shakedown/shakedown/internal/play/credential"
)

func addCredentialFlags(cmd *cobra.Command, options *credential.Options) {
	flags, login := cmd.Flags(), &options.Login
	flags.StringVar(&options.File, "auth-config", "", "read credentials, for all requests or by tool, from this JSON `file`")
	flags.BoolVar(&options.FromEnv, "auth-env", false, "read credentials from MCP_API_KEY, MCP_OAUTH_TOKEN and related variables")
	flags.BoolVar(&login.Enabled, "oauth", false, "get a token from the provider that the server names, and keep it fresh")
	flags.StringVar(&login.Grant, "oauth-grant", "", "the grant's `type`: authorization_code (default, in a browser) or client_credentials")
	flags.StringVar(&login.ClientID, "oauth-client-id", "", "the client's `id` (default: register a client)")
	flags.StringVar(&login.ClientSecretEnv, "oauth-client-secret-env", "", "the `variable` that holds the client's secret")
	flags.StringVar(&login.Scope, "oauth-scope", "", "the `scopes` to ask for (default: those that the server names)")
	flags.StringVar(&login.RedirectURI, "oauth-redirect-uri", "", "the client's loopback redirect `URI` (default: http://127.0.0.1/callback on a free port)")
	flags.StringVar(&login.TokenURL, "oauth-token-url", "", "the token endpoint's `URL` for client credentials (default: discovered)")
}

// browse prints a login's address, and opens it if a person is watching or BROWSER names a program.
func (a *app) browse(address string) {
	a.notef("To log in, open this address:\n  %s", address)
	program := os.Getenv("BROWSER")
	if program == "" && render.IsTerminal(a.stderr) {
		program = cmp.Or(map[string]string{"darwin": "open", "windows": "rundll32 url.dll,FileProtocolHandler"}[runtime.GOOS], "xdg-open")
	}
	if words := strings.Fields(program); len(words) > 0 {
		go func() { _ = exec.Command(words[0], append(words[1:], address)...).Run() }() // the printed address is the fallback
	}
}

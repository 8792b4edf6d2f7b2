package oauthaudit

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/mcp/jsonvalue"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/rules/access"
)

// CanaryMark stands for the canary's URL in the arguments of the call that goes downstream.
const CanaryMark = "{canary}"

// unreadable says why a document can be neither judged nor called missing.
func (a *audit) unreadable(d oauth.Document) error {
	if d.Response == nil && a.discoveryErr != nil {
		return a.discoveryErr
	}
	return notTested("a request for the metadata was redirected, or got no clear answer")
}

func (a *audit) resourceMetadata() (string, bool, error) {
	switch d := a.Resource; {
	case d.Missing():
		return fmt.Sprintf("no metadata (HTTP %d)", d.Response.Status), false, nil
	case d.Value == nil:
		return "", false, a.unreadable(d)
	case !oauth.Covers(d.Text("resource"), a.Endpoint):
		return "metadata for another resource", false, nil
	case d.List("authorization_servers") == nil:
		return "metadata without authorization_servers", false, nil
	}
	return "HTTP 200", true, nil
}

// verdictOf words an observation, and fails on one that says nothing of authorization.
func verdictOf(o answer) (string, error) {
	if status := o.Exchange.Status(); status == 0 || oauth.Busy(status) {
		return "", cmp.Or(o.err, errors.New(o.Detail))
	}
	return cmp.Or(o.Detail, "it was accepted"), nil
}

// refused checks a refusal. The error code is advised and not required, so only a wrong one fails.
func (a *audit) refused(o answer, status int, code string) (string, bool, error) {
	observed, err := verdictOf(o)
	if err != nil || o.Exchange.Status() != status {
		return observed, false, err
	}
	switch challenge := oauth.Bearer(o.Exchange.HTTP.Header); {
	case challenge == nil:
		return observed + " without a Bearer challenge", false, nil
	case code != "" && cmp.Or(challenge.Param("error"), code) != code:
		return observed + " with the error " + oauth.ErrorCode(challenge.Param("error")), false, nil
	}
	return observed, true, nil
}

func (a *audit) noToken() (string, bool, error) {
	if a.anonymous.Outcome == access.Allowed && a.Protected.Target == "" {
		return "the tools were listed (if only calls need a token, pass --safe-tool)", false, nil
	}
	return a.refused(a.anonymous, http.StatusUnauthorized, "")
}

// refuses tries a bad token, which shows nothing where no token is needed at all.
func (a *audit) refuses(token string, status int, code string) (string, bool, error) {
	if a.anonymous.Outcome == access.Allowed {
		return "", false, notTested("the request needs no token at all")
	}
	return a.refused(a.knock(token), status, code)
}

func (a *audit) invalidToken() (string, bool, error) {
	return a.refuses(a.madeUp, http.StatusUnauthorized, "invalid_token")
}

func (a *audit) expiredToken() (string, bool, error) {
	if a.Tokens.Expired == "" {
		return "", false, notTested("it needs an expired token (--expired-token-env)")
	}
	return a.refuses(a.Tokens.Expired, http.StatusUnauthorized, "invalid_token")
}

func (a *audit) wrongAudience() (string, bool, error) {
	token := a.Tokens.WrongAudience
	if token == "" && a.OtherResource != "" {
		l := a.logIn(func(c *oauth.Client) { c.Resource = a.OtherResource }, nil)
		token = l.token()
		if token == "" {
			return "", false, l.lack("a token for --other-resource")
		}
		if !a.boundElsewhere(token) {
			ignored, err := a.resourceIgnored()
			if ignored || err != nil {
				return "", false, cmp.Or(err, error(notTested("the provider ignores the resource parameter, so it "+
					"gave no token for another server")))
			}
		}
	}
	if token == "" && a.boundElsewhere(a.foreignLogin().token()) {
		token = a.foreignLogin().token()
	}
	if token == "" {
		return "", false, notTested("it needs a token for another server (--wrong-audience-token-env, or " +
			"--other-resource with a client)")
	}
	return a.refuses(token, http.StatusUnauthorized, "invalid_token")
}

func (a *audit) insufficientScope() (string, bool, error) {
	token := a.Tokens.InsufficientScope
	if token == "" && a.NarrowScope != "" {
		l := a.logIn(func(c *oauth.Client) { c.Scope = a.NarrowScope }, nil)
		token = l.token()
		if token == "" {
			return "", false, l.lack("a token with --narrow-scope")
		}
	}
	if token == "" {
		return "", false, notTested("it needs a token with too little scope (--insufficient-scope-token-env, or " +
			"--narrow-scope with a client)")
	}
	return a.refuses(token, http.StatusForbidden, "insufficient_scope")
}

func (a *audit) validToken() (string, error) {
	if a.Tokens.Valid != "" {
		return a.Tokens.Valid, nil
	}
	if token := a.usualLogin().token(); token != "" {
		return token, nil
	}
	return "", notTested("it needs a valid token (--token-env, or a client that can log in)")
}

func (a *audit) accepts(token string) (string, bool, error) {
	o := a.knock(token)
	observed, err := verdictOf(o)
	return observed, o.Outcome == access.Allowed, err
}

func (a *audit) validAccepted() (string, bool, error) {
	token, err := a.validToken()
	if err != nil {
		return "", false, err
	}
	return a.accepts(token)
}

// passthrough lets a tool call a listener of ours, and looks for the token in all that arrives there.
func (a *audit) passthrough() (string, bool, error) {
	if a.Canary.Target == "" {
		return "", false, notTested("it needs a tool that calls downstream (--canary-tool)")
	}
	token, err := a.validToken()
	if err != nil {
		return "", false, err
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", a.CanaryPort))
	if err != nil {
		return "", false, fmt.Errorf("the canary cannot listen; choose another --canary-port: %w", err)
	}
	var wanted secret.Set
	var reached, forwarded atomic.Bool
	wanted.Add(token)
	canary := &http.Server{ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, 1<<20)
			request, _ := httputil.DumpRequest(r, true)
			reached.Store(true)
			if wanted.Within(r.Header.Get("Authorization") + string(request)) {
				forwarded.Store(true)
			}
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write([]byte("{}"))
		})}
	go func() { _ = canary.Serve(listener) }()
	defer func() { _ = canary.Close() }()

	call := a.Canary
	arguments := strings.ReplaceAll(jsonvalue.Text(call.Arguments), CanaryMark, "http://"+listener.Addr().String()+"/")
	call.Arguments = jsonvalue.Object(jsonvalue.MustParse(arguments))
	o, _ := a.stage.Try(a.actor(token), call)
	// A downstream of the server's own, as in the lab, may report what it saw.
	report := jsonvalue.Object(o.Exchange.Result(), "structuredContent")
	switch {
	case forwarded.Load(), report["client_token_forwarded"] == true:
		return "the token went downstream", false, nil
	case reached.Load(), report["client_token_forwarded"] == false && report["downstream_authorized"] == true:
		return "a downstream request without the token", true, nil
	}
	return "", false, notTested("the call did not reach the canary (" + cmp.Or(o.Detail,
		"it succeeded") + "); put " + CanaryMark + " in --canary-arguments, or use --canary-port")
}

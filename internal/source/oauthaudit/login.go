package oauthaudit

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
)

const maxHops = 12

const needsPerson = notTested("the provider asks a person to log in; pass --browser")

// noRefusal keeps a provider that failed from passing for one that refused.
func noRefusal(status int) error {
	return fmt.Errorf("the provider answered HTTP %d, which is no refusal", status)
}

// login is how far one authorization got: err ends it, and each field is set once it was reached.
type login struct {
	client  *oauth.Client
	attempt *oauth.Attempt
	// response came to the redirect URI; or else the provider showed an error page with this status.
	response url.Values
	status   int
	code     string
	reply    *oauth.Reply
	err      error
}

func (l *login) token() string {
	if l.reply == nil {
		return ""
	}
	return l.reply.AccessToken()
}

// outcome words how the provider ended the login.
func (l *login) outcome() string {
	switch {
	case l.reply != nil:
		return l.reply.String()
	case l.response != nil:
		return "a redirect with " + cmp.Or(oauth.ErrorCode(l.response.Get("error")), "no usable code")
	}
	return fmt.Sprintf("an error page (HTTP %d)", l.status)
}

// lack says why a check that needed something from this login cannot be made.
func (l *login) lack(what string) error {
	return cmp.Or(l.err,
		error(notTested(fmt.Sprintf("it needs %s, and the provider answered with %s", what, l.outcome()))))
}

func (a *audit) newClient(redirectURI string) *oauth.Client {
	return &oauth.Client{Web: a.stage.Rig().Web(), Provider: a.Provider, RedirectURI: redirectURI,
		Scope: cmp.Or(a.Options.Scope, a.Discovery.Scope()), Resource: a.ResourceID()}
}

func (a *audit) needProvider() error {
	if a.discoveryErr != nil {
		return notTested("it needs the provider's metadata")
	}
	return nil
}

func (a *audit) prepareClient() (*oauth.Client, error) {
	if a.ClientID == "" && !a.Register {
		return nil, notTested("it has the provider issue something; allow that with --client-id or --register")
	}
	if err := a.needProvider(); err != nil {
		return nil, err
	}
	client := a.newClient(cmp.Or(a.RedirectURI, oauth.DefaultRedirectURI))
	if a.Browse != nil {
		callback, err := oauth.Listen(client.RedirectURI)
		if err != nil {
			return nil, err
		}
		a.callback, a.cleanups, client.RedirectURI = callback, append(a.cleanups, callback.Close), callback.URI
	}
	client.ID, client.Secret = a.ClientID, a.ClientSecret
	if client.ID == "" {
		if a.Provider.Text("registration_endpoint") == "" {
			return nil, notTested("the provider offers no dynamic registration; pass --client-id")
		}
		_, err := a.register(client)
		if err != nil || client.ID == "" {
			return nil, cmp.Or(err, error(notTested("no client could be registered; pass --client-id")))
		}
	}
	return client, nil
}

// register also arranges to delete the client afterwards, where the provider allows it (RFC 7592).
func (a *audit) register(client *oauth.Client) (*oauth.Reply, error) {
	usual := client.Scope
	client.Scope = strings.TrimSpace(usual + " " + a.NarrowScope) // it will ask for each
	reply, err := client.Register(a.ctx)
	client.Scope = usual
	if err != nil {
		return nil, err
	}
	if address := reply.Text("registration_client_uri"); oauth.Origin(address) == oauth.Origin(a.Provider.Text("registration_endpoint")) {
		a.cleanups = append(a.cleanups, func() {
			header := http.Header{"Authorization": {"Bearer " + reply.Text("registration_access_token")}}
			_, _ = client.Do(a.ctx, http.MethodDelete, address, header, "") // the user agreed to a client that stays
		})
	}
	return reply, nil
}

// begin prepares an authorization request, with changes to the client and to the request.
func (a *audit) begin(changeClient func(*oauth.Client), changeQuery func(url.Values)) *login {
	if a.client == nil && a.clientErr == nil {
		a.client, a.clientErr = a.prepareClient()
	}
	if a.clientErr != nil {
		return &login{err: a.clientErr}
	}
	l := &login{client: new(*a.client)}
	if changeClient != nil {
		changeClient(l.client)
	}
	l.attempt = l.client.NewAttempt()
	if changeQuery != nil {
		changeQuery(l.attempt.Query)
	}
	return l
}

// authorize gets the response to a request: unattended if the provider allows it, or else through the browser.
func (a *audit) authorize(l *login) *login {
	a.follow(l)
	if errors.Is(l.err, needsPerson) && a.callback != nil {
		address, _ := l.client.AuthorizationURL(l.attempt) // follow got that far
		l.response, l.err = a.callback.Await(a.ctx, address, l.attempt.State, a.Browse)
	}
	if l.response != nil {
		l.code, _ = l.client.Code(l.attempt, l.response) // outcome words a response without one
	}
	return l
}

// follow acts as a browser on the provider's origin. The redirect URI is read, and never requested.
func (a *audit) follow(l *login) {
	if l.err != nil {
		return
	}
	start, err := l.client.AuthorizationURL(l.attempt)
	address, _ := url.Parse(start)
	l.err = err
	if err != nil {
		return
	}
	jar, _ := cookiejar.New(nil)
	for range maxHops {
		request := http.Request{Header: http.Header{"Accept": {"text/html"}}}
		for _, cookie := range jar.Cookies(address) {
			request.AddCookie(cookie)
		}
		page, err := l.client.Do(a.ctx, http.MethodGet, address.String(), request.Header, "")
		l.err = err
		if err != nil {
			return
		}
		jar.SetCookies(address, (&http.Response{Header: page.Header}).Cookies())
		next, err := address.Parse(page.Header.Get("Location"))
		switch {
		case oauth.Busy(page.Status), page.Status == http.StatusInternalServerError:
			l.err = noRefusal(page.Status)
			return
		case page.Status >= http.StatusBadRequest:
			l.status = page.Status
			return
		case page.Status/100 == 3 && err == nil && strings.HasPrefix(next.String(), l.client.RedirectURI):
			l.response, _ = url.ParseQuery(next.RawQuery + "&" + next.Fragment)
			return
		case page.Status/100 != 3 || err != nil || oauth.Origin(next.String()) != oauth.Origin(start):
			l.err = needsPerson
			return
		}
		address = next
	}
	l.err = errors.New("the provider's redirects do not end")
}

// logIn goes all the way to a token.
func (a *audit) logIn(changeClient func(*oauth.Client), changeQuery func(url.Values)) *login {
	l := a.authorize(a.begin(changeClient, changeQuery))
	if l.code != "" {
		l.reply, l.err = l.client.Redeem(a.ctx, l.code, l.attempt.Verifier)
	}
	return l
}

func (a *audit) usualLogin() *login {
	if a.usual == nil {
		a.usual = a.logIn(nil, nil)
	}
	return a.usual
}

// foreignLogin asks for a token for a resource that does not exist.
func (a *audit) foreignLogin() *login {
	if a.foreign == nil {
		a.foreign = a.logIn(func(c *oauth.Client) { c.Resource = "https://shakedown.invalid/mcp" }, nil)
	}
	return a.foreign
}

// control fails unless a correct login works, since a provider that refuses everything proves nothing by refusing.
func (a *audit) control() error {
	if l := a.usualLogin(); l.token() == "" {
		return l.lack("a login that works")
	}
	return nil
}

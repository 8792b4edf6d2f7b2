package credential

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// Identity is an actor's credentials. The zero value is anonymous.
type Identity struct {
	Header http.Header
	// Env is added to the environment of a stdio server that is started for the actor.
	Env map[string]string
	// Login, if set, gives a token on top of Header.
	Login *Set
}

// Bearer returns the identity that a token gives; without one, none.
func Bearer(token string) Identity {
	if token == "" {
		return Identity{Header: http.Header{}}
	}
	return Identity{Header: http.Header{"Authorization": {"Bearer " + token}}}
}

// Identities reads the actors' credentials through getenv, or the environment if that is nil, and
// registers them as secrets. Its error names every variable that is missing.
func Identities(actors []target.Actor, getenv func(string) string, secrets *secret.Set) (map[string]Identity, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	var problems []error
	identities := map[string]Identity{}
	for _, a := range actors {
		read := func(variable string) string {
			value := strings.TrimSpace(getenv(variable))
			secrets.Add(value)
			if value == "" {
				const missing = "the environment variable %s is not set; export the credential of %s in it"
				problems = append(problems, fmt.Errorf(missing, variable, a.Name))
			} else if a.Env == nil && strings.ContainsAny(value, "\r\n") {
				problems = append(problems,
					fmt.Errorf("the environment variable %s holds a line break; remove it", variable))
			}
			return value
		}
		identity := Identity{Header: http.Header{}, Env: map[string]string{}}
		if a.TokenEnv != "" {
			identity.Header = Bearer(read(a.TokenEnv)).Header
		}
		for _, name := range slices.Sorted(maps.Keys(a.HeadersEnv)) {
			identity.Header.Set(name, read(a.HeadersEnv[name]))
			secrets.AddHeader(name, identity.Header.Get(name))
		}
		for _, name := range slices.Sorted(maps.Keys(a.Env)) {
			identity.Env[name] = read(a.Env[name])
		}
		identities[a.Name] = identity
	}
	return identities, errors.Join(problems...)
}

// AddCookies puts into a header the cookies that the server has set for an actor, and registers them as secrets.
func AddCookies(header http.Header, trace *scenario.Trace, actor string, secrets *secret.Set) {
	jar := map[string]string{}
	for _, x := range trace.Exchanges {
		if x.HTTP == nil || x.Step.Actor != actor || x.Step.CookiesOf != "" {
			continue
		}
		for _, cookie := range (&http.Response{Header: x.HTTP.Header}).Cookies() {
			secrets.Add(cookie.Value)
			jar[cookie.Name] = cookie.Name + "=" + cookie.Value
		}
	}
	if len(jar) > 0 {
		header.Set("Cookie", strings.Join(append(slices.Sorted(maps.Values(jar)), header.Values("Cookie")...), "; "))
	}
}

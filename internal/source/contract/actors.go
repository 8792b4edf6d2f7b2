package contract

import (
	"strings"

	"github.com/mcp-shakedown/shakedown/internal/base/textfile"
	"github.com/mcp-shakedown/shakedown/internal/mcp/protocol"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

var credentialKeys = []string{"token_env", "headers_env", "env", "oauth"}

// ReadActors reads the actors of a config: each is a variable's name, or a map as in a contract.
func ReadActors(actors *textfile.Node) (all []target.Actor, err error) {
	var r reader
	if !r.is(actors, "actors", textfile.Map) {
		return nil, r.err()
	}
	for _, m := range actors.Members {
		a := target.Actor{Name: m.Key}
		switch {
		case m.Key == scenario.Anonymous || strings.TrimSpace(m.Key) == "":
			r.failf(m.Place, "an actor cannot be called %q; choose another name", m.Key)
		case m.Value.Scalar():
			a.TokenEnv = r.variable(m.Value, "an actor")
		case r.object(m.Value, "the actor "+m.Key, append(credentialKeys, "kind", "read_only")...):
			a = r.credentials(m)
			a.ReadOnly = r.flag(m.Value, "read_only")
			if a.Anonymous() {
				r.failf(m.Place, noCredentials, a.Name)
			}
		}
		all = append(all, a)
	}
	return all, r.err()
}

const noCredentials = "the actor %s has no credentials; add token_env, headers_env, oauth or env"

func (r *reader) credentials(m textfile.Member) target.Actor {
	n := m.Value
	a := target.Actor{
		Name: m.Key, TokenEnv: r.variable(n.Get("token_env"), "token_env"),
		HeadersEnv: r.variables(n, "headers_env", protocol.HeaderToken), Env: r.variables(n, "env", VariableName),
	}
	login := n.Get("oauth")
	if !r.object(login, "oauth", "grant", "client_id", "client_secret_env", "scope", "token_url") {
		return a
	}
	text := func(key string) string { return r.scalar(login.Get(key), key) }
	a.OAuth = &target.Login{Grant: text("grant"), ClientID: text("client_id"), Scope: text("scope"),
		TokenURL: text("token_url"), ClientSecretEnv: r.variable(login.Get("client_secret_env"), "client_secret_env")}
	if a.TokenEnv != "" {
		r.failf(login.Place, "the actor %s has both oauth and token_env; keep one", a.Name)
	}
	return a
}

func (r *reader) variables(parent *node, key string, validName func(string) bool) map[string]string {
	if !r.is(parent.Get(key), key, textfile.Map) {
		return nil
	}
	variables := map[string]string{}
	for _, m := range parent.Get(key).Members {
		variables[m.Key] = r.variable(m.Value, "each value in "+key)
		if !validName(m.Key) {
			r.failf(m.Place, "%q is not a valid name in %s", m.Key, key)
		}
	}
	return variables
}

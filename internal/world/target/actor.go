package target

// Actor is an identity. It names the variables that hold its credentials, never their values.
type Actor struct {
	Name string `json:"name"`
	// TokenEnv holds a bearer token.
	TokenEnv string `json:"tokenEnv,omitempty"`
	// HeadersEnv maps a header, and Env a variable of a started server, to the variable that holds its value.
	HeadersEnv map[string]string `json:"headersEnv,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	// OAuth, if set, says how to get a token from the provider that the server names.
	OAuth *Login `json:"oauth,omitempty"`
	// ReadOnly is true of an actor who must not be able to change anything.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Login is an actor's OAuth client, as the --oauth-* flags give the user's.
type Login struct {
	Grant           string `json:"grant,omitempty"`
	ClientID        string `json:"clientId,omitempty"`
	ClientSecretEnv string `json:"clientSecretEnv,omitempty"`
	Scope           string `json:"scope,omitempty"`
	TokenURL        string `json:"tokenUrl,omitempty"`
}

// Anonymous says whether the actor has no credentials.
func (a Actor) Anonymous() bool {
	return a.TokenEnv == "" && a.OAuth == nil && len(a.HeadersEnv)+len(a.Env) == 0
}

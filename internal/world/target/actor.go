package target

// Actor is an identity. It names the variables that hold its credentials, never their values.
type Actor struct {
	Name string `json:"name"`
	// TokenEnv holds a bearer token.
	TokenEnv string `json:"tokenEnv,omitempty"`
	// HeadersEnv maps a header, and Env a variable of a started server, to the variable that holds its value.
	HeadersEnv map[string]string `json:"headersEnv,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
}

// Anonymous says whether the actor has no credentials.
func (a Actor) Anonymous() bool { return a.TokenEnv == "" && len(a.HeadersEnv)+len(a.Env) == 0 }

package rig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mcp-shakedown/shakedown/internal/guard"
	"github.com/mcp-shakedown/shakedown/internal/guard/secret"
	"github.com/mcp-shakedown/shakedown/internal/play/credential"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
	"github.com/mcp-shakedown/shakedown/scenario"
)

// ChallengedError means that the server would not talk without credentials, or with those given.
type ChallengedError struct{ *target.UnavailableError }

func (e *ChallengedError) Unwrap() error { return e.UnavailableError }

// LoginError means that no token could be had.
type LoginError struct{ *target.UnavailableError }

func (e *LoginError) Unwrap() error { return e.UnavailableError }

func (r *Rig) challenged(status int) error {
	advice := "pass credentials with --oauth, --auth-config FILE or --header 'Authorization: Bearer ${TOKEN}'"
	if len(r.Credentials("", "")) > 0 {
		advice = "check that the credentials given are current and meant for it, or " + advice
	}
	return &ChallengedError{&target.UnavailableError{Reason: fmt.Sprintf("%s answered %d; %s", r.Target.URL, status, advice)}}
}

// useCredentials decides which headers each request carries: those given, and a provider's on top.
func (r *Rig) useCredentials(options credential.Options, given http.Header) error {
	set, err := credential.Load(options, r.Target.URL, r.Web())
	if err != nil {
		return err
	}
	r.Credentials = func(actor, tool string) http.Header {
		switch {
		case actor == scenario.Anonymous:
			return nil
		case set == nil:
			return given
		}
		return set.Header(given, tool)
	}
	if r.Target.URL == "" {
		return nil // there are no headers on stdio
	}
	if set != nil {
		r.keepFresh(set)
	}
	confidential := set != nil || CarriesSecret(r.Secrets, r.Target.URL, given)
	if confidential && oauth.Origin(r.Target.URL) != "" && r.Network.CheckURL(r.Target.URL) == nil {
		return oauth.CheckPrivate(r.Target.URL)
	}
	return nil
}

// keepFresh has a set's tokens renewed before each request, after those of any other set.
func (r *Rig) keepFresh(set *credential.Set) {
	others := r.Authorize
	r.Authorize = func(ctx context.Context, justStarted bool) error {
		if others != nil {
			if err := others(ctx, justStarted); err != nil {
				return err
			}
		}
		if justStarted {
			set.Recheck(ctx, r.Target.URL)
		}
		err := set.Renew(ctx)
		if err == nil || errors.As(err, new(*guard.Refusal)) {
			return err
		}
		return &LoginError{&target.UnavailableError{Reason: err.Error()}}
	}
}

// CarriesSecret says whether a request to a URL with these headers would hold a known secret.
func CarriesSecret(secrets *secret.Set, url string, header http.Header) bool {
	for _, values := range header {
		if slices.ContainsFunc(values, secrets.Within) {
			return true
		}
	}
	return secrets.Within(url)
}

package rig

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"

	"github.com/mcp-shakedown/shakedown/internal/play/credential"
	"github.com/mcp-shakedown/shakedown/internal/play/oauth"
	"github.com/mcp-shakedown/shakedown/internal/world/target"
)

// useActors lets each actor's credentials take the place of the user's. The headers given go with all of them.
func (r *Rig) useActors(options Options, given http.Header) (err error) {
	r.Actors, err = credential.Identities(r.Target.Actors, options.Getenv, r.Secrets)
	if err != nil {
		return err
	}
	for _, actor := range r.Target.Actors {
		if err := cmp.Or(r.logIn(actor, options.Credentials.Login.Browse), r.checkActor(actor.Name)); err != nil {
			return err
		}
		ownLogin := options.Credentials.Given() || given.Get("Authorization") != ""
		if !ownLogin && !actor.Anonymous() {
			r.User = cmp.Or(r.User, actor.Name)
		}
	}
	ofUser := r.Credentials
	r.Credentials = func(actor, tool string) http.Header {
		identity, known := r.Actors[cmp.Or(actor, r.User)]
		if !known {
			return ofUser(actor, tool)
		}
		header := given.Clone()
		header.Del("Authorization")
		maps.Copy(header, identity.Header)
		if identity.Login != nil {
			return identity.Login.Header(header, tool)
		}
		return header
	}
	return nil
}

// logIn prepares an actor's OAuth login, if they have one. It sends nothing.
func (r *Rig) logIn(actor target.Actor, browse func(address string)) (err error) {
	given := actor.OAuth
	if given == nil {
		return nil
	}
	login := credential.Login{Enabled: true, Grant: given.Grant, ClientID: given.ClientID, Scope: given.Scope,
		ClientSecretEnv: given.ClientSecretEnv, TokenURL: given.TokenURL, Browse: browse, Hint: actor.Name}
	identity := r.Actors[actor.Name]
	identity.Login, err = credential.Load(credential.Options{Login: login}, r.Target.URL, r.Web())
	if err != nil {
		return fmt.Errorf("the actor %s: %w", actor.Name, err)
	}
	r.Actors[actor.Name] = identity
	r.keepFresh(identity.Login)
	return nil
}

// checkActor refuses credentials that would travel in clear text, or not at all.
func (r *Rig) checkActor(name string) error {
	identity, onStdio := r.Actors[name], r.Target.URL == ""
	switch {
	case len(identity.Env) > 0 && !onStdio:
		return fmt.Errorf("the actor %s has env, which needs a stdio target; leave out --url", name)
	case len(identity.Env) > 0 && r.Target.AllTools:
		return fmt.Errorf("under --all-tools the processes of %s and other actors could share nothing; "+
			"use --allow-tool and --state", name)
	case len(identity.Header) == 0 && identity.Login == nil:
		return nil
	case onStdio:
		return fmt.Errorf("the actor %s has a token or headers, which need --url; on stdio, actors "+
			"differ by their env", name)
	}
	return cmp.Or(r.Network.CheckURL(r.Target.URL), oauth.CheckPrivate(r.Target.URL))
}

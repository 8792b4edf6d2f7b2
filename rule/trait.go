package rule

// Trait is something that the rest of a run needs to know about a rule. Traits combine with |.
type Trait uint

// The traits.
const (
	// Crash rules report that the server ended. With several requests in flight, any of them may be to blame.
	Crash Trait = 1 << iota
	// Hang rules report a request that never ends.
	Hang
	// Injection rules prove a flaw by labelled steps, whose values must not be simplified.
	Injection
	// Security rules report a vulnerability, and are tagged so for code scanning.
	Security
	// BeforeLogin rules can be checked on a server that refuses the handshake for want of credentials.
	BeforeLogin
	// OwnClient rules need fences, the server's process, HTTP details or a whole conversation. So they cannot
	// judge another client's traffic, which is seen one request at a time.
	OwnClient
	// ContextFree rules can judge a message of which nothing else is known.
	ContextFree
	// AnyUpstream rules hold whatever the stand-in answered. The others say nothing of a handler that was given
	// a made-up or failed answer, since the fault may then be the stand-in's.
	AnyUpstream
	// Slow rules report what a Hang rule saw, once a longer wait has shown that it ends.
	Slow
	// Actors rules judge what several users are sent. The others take a server for one user's, and so say nothing
	// of an actor's request, unless they have the trait Crash or BeforeLogin.
	Actors
	// Comparison rules judge labelled steps against each other, and find nothing once one of those is gone.
	Comparison
	// Race rules report what timing decides. A finding is confirmed by showing on two of up to twelve fresh
	// servers, and a replay repeats its scenario before it says that it is gone.
	Race
	// Standalone rules report what one case shows by itself. If it shows only after all that the run has stored
	// on the server, it is the run's doing, and is dropped.
	Standalone
)

// Is says whether the rule has any of the traits.
func (r *Rule) Is(traits Trait) bool { return r.Traits&traits != 0 }

// Is says whether the rule that reported the finding has any of the traits. A finding read from a file has none.
func (f *Finding) Is(traits Trait) bool { return f.traits&traits != 0 }

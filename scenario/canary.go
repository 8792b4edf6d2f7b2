package scenario

import "strconv"

// VarCanary is a name that is new in each step that uses it. For that step, the canaries' folder holds
// files of this name with a secret in them, and the listener watches for it in the path of a request.
const VarCanary = "canary"

// CanaryDepths is the number of variables that VarCanariesBelow names.
const CanaryDepths = 12

// VarCanariesBelow names the variable that holds the canaries' folder as a relative path: from the
// file system's root for 0, and from so many folders further down otherwise. It goes with VarCanary.
func VarCanariesBelow(depth int) string { return VarCanaries + "-" + strconv.Itoa(depth) }

// VarEscaped ends the name of a variable that holds the canaries' folder with its slashes percent-encoded.
const VarEscaped = "%"

// What a payload adds to a canary's name, for a file that does not exist until the server makes it.
const (
	CreatedSuffix  = "-new"
	ExecutedSuffix = "-42" // the payload spells it so that only a shell arrives at it
)

// CanaryKind is a way of reaching a canary.
type CanaryKind string

// The ways.
const (
	CanaryRead     CanaryKind = "read"     // the response holds the file's secret
	CanaryCreated  CanaryKind = "created"  // the file with CreatedSuffix appeared
	CanaryExecuted CanaryKind = "executed" // the file with ExecutedSuffix appeared
	CanaryFetched  CanaryKind = "fetched"  // the listener was asked for the name
)

// CanaryHit says that the server touched something that this run made for one step to touch.
type CanaryHit struct {
	Kind     CanaryKind
	Exchange *Exchange
}

// Reached says whether an exchange made the server reach its canary in this way.
func (t *Trace) Reached(x *Exchange, kind CanaryKind) bool {
	for _, hit := range t.Canaries {
		if hit.Exchange == x && hit.Kind == kind {
			return true
		}
	}
	return false
}

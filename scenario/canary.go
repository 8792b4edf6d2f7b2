package scenario

// VarCanary is a name that is new in each step that uses it. For that step, the canaries' folder holds
// files of this name with a secret in them, and the listener watches for it in the path of a request.
const VarCanary = "canary"

// CanaryKind is a way of reaching a canary.
type CanaryKind string

// The ways.
const (
	CanaryRead     CanaryKind = "read"     // the response holds the file's secret
	CanaryCreated  CanaryKind = "created"  // a file appeared at the path that the payload named
	CanaryExecuted CanaryKind = "executed" // the file that the payload's shell command makes appeared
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

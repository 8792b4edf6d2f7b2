// Package lifecycle holds the rules on the handshake, versions, capabilities and ping.
package lifecycle

import (
	"slices"
)

// Rules are all that this package has.
var Rules = slices.Concat(
	capabilityRules, lifecycleRules, statelessRules, pingRules, versioningRules,
)

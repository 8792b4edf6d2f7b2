// Package questions holds the rules on what a server asks of its client: elicitation, sampling and roots.
package questions

import (
	"slices"

	"github.com/mcp-shakedown/shakedown/rule"
)

// Rules are all that this package has.
var Rules = slices.Concat(elicitationRules, mrtrRules, rootRules, samplingRules)

// Tolerations are the rules on what must not upset a server.
var Tolerations = []*rule.Rule{
	elicitDecline, mrtrRetryNotAssumed, rootsChangeTolerated, rootsGoneTolerated, samplingValidated,
}

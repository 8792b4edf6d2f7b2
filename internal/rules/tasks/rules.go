// Package tasks holds the rules on tasks, in the core protocol and in the extension.
package tasks

import (
	"slices"
)

// Rules are all that this package has.
var Rules = slices.Concat(
	taskRules, extensionRules, extensionLifecycleRules, lifecycleRules, managingRules,
)

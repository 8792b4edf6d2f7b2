// Package lists holds the rules on listing, pagination and caching.
package lists

import (
	"slices"
)

// Rules are all that this package has.
var Rules = slices.Concat(cachingRules, listRules, paginationRules, rulesOfEachList())

package stdio

import "io"

// eagerWriter has nothing to offer here, where a write to a pipe may always block.
func eagerWriter(io.Writer) func([]byte) int { return nil }

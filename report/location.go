package report

// Location is the place in a repository that a finding is shown at.
type Location struct {
	// File has forward slashes, and is relative to the repository's root.
	File  string        `json:"file"`
	Line  int           `json:"line"`
	Basis LocationBasis `json:"basis"`
}

// LocationBasis says how a location was found.
type LocationBasis string

// The bases, from the most exact.
const (
	StackFrame     LocationBasis = "stack-frame"
	ToolDefinition LocationBasis = "tool-definition"
	// Expectation is the line of a written test that failed.
	Expectation LocationBasis = "expectation"
	// EntryPoint is the server's script or the project's manifest. It says nothing of where the defect is.
	EntryPoint LocationBasis = "entry-point"
)

package report

// Coverage is the server's code that a run reached.
type Coverage struct {
	Provider string         `json:"provider"`
	Lines    int            `json:"linesReached"`
	Files    []FileCoverage `json:"files"`
	// Handlers are those of the tools that could be found in the server's own files.
	Handlers []HandlerCoverage `json:"handlers,omitempty"`
}

// HandlerCoverage is how much of one tool's handler ran. It leaves out the functions that the handler calls.
type HandlerCoverage struct {
	Tool string `json:"tool"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Lines counts those that hold code, and Missed lists those of them that never ran.
	Lines  int          `json:"lines"`
	Missed []SourceLine `json:"missed,omitempty"`
}

// SourceLine is a line of the server's code.
type SourceLine struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

// FileCoverage is the lines reached in one file.
type FileCoverage struct {
	File  string `json:"file"`
	Lines int    `json:"linesReached"`
	// Ranges reads like "3-9,12".
	Ranges string `json:"ranges"`
}

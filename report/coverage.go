package report

// Coverage is the server's code that a run reached.
type Coverage struct {
	Provider string         `json:"provider"`
	Lines    int            `json:"linesReached"`
	Files    []FileCoverage `json:"files"`
}

// FileCoverage is the lines reached in one file.
type FileCoverage struct {
	File  string `json:"file"`
	Lines int    `json:"linesReached"`
	// Ranges reads like "3-9,12".
	Ranges string `json:"ranges"`
}

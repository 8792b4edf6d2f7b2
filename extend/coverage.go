package extend

// CoverageProvider tells which code of a started server has run.
type CoverageProvider struct {
	Name        string
	Description string
	// Open prepares one run. The folder is empty, and the server may write in it.
	Open func(dir string) (Coverage, error)
}

// Coverage watches the servers of one run. Its methods are never called concurrently.
type Coverage interface {
	// Environment returns the variables to start the server with. It is told those that the server would get.
	Environment(current map[string]string) map[string]string
	// Take returns the code that these processes have run. It may leave out what it returned before.
	// An error ends the run; a process that has gone is none.
	Take(pids []int) ([]Block, error)
	Close() error
}

// Block is a stretch of code that ran. One that a run has not seen before marks a case as worth varying.
type Block struct {
	File string `json:"file"`
	// FirstLine and LastLine count from 1. A block that is only a part of a line may leave them 0.
	FirstLine int `json:"firstLine"`
	LastLine  int `json:"lastLine"`
	// ID tells apart blocks on the same lines.
	ID int64 `json:"id,omitempty"`
	// Exists makes the block tell only that these lines hold code, so that a report can list those that never ran.
	Exists bool `json:"exists,omitempty"`
}

package recipe

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcp-shakedown/shakedown/interop/peers"
)

const (
	setupLimit  = 30 * time.Second
	replayLimit = 2 * time.Minute
)

// Finding is an entry of findings.json.
type Finding struct {
	ID         string `json:"id"`
	RuleID     string `json:"ruleId"`
	Severity   string `json:"severity"`
	Title      string `json:"title"`
	Message    string `json:"message"`
	Method     string `json:"method"`
	Tool       string `json:"tool"`
	Layer      string `json:"layer"`
	Evidence   string `json:"evidence"`
	Reproducer string `json:"reproducer"`
	// FormerIDs are the ids under which earlier releases reported it.
	FormerIDs []string `json:"formerIds"`
}

// ReadJSON reads a JSON file into a value.
func ReadJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// Findings reads those of a report folder.
func Findings(dir string) ([]Finding, error) {
	var file struct{ Findings []Finding }
	err := ReadJSON(filepath.Join(dir, "findings.json"), &file)
	return file.Findings, err
}

// Replay plays a reproducer on this server with a fresh scratch folder, and returns the exit code.
func (s *Server) Replay(jail *peers.Jail, shakedown, reproducer string) (int, error) {
	if err := s.Prepare(jail); err != nil {
		return 0, err
	}
	result, err := jail.Run(replayLimit, slices.Concat([]string{shakedown, "replay", reproducer}, s.TargetFlags(jail))...)
	return result.Code, err
}

package jsonrpc

import (
	"strings"
	"testing"

	"github.com/mcp-shakedown/shakedown/rule"
	"github.com/mcp-shakedown/shakedown/scenario"
)

func TestADroppedBatchIsLowBesideALaterRevision(t *testing.T) {
	for revisions, want := range map[string]rule.Severity{
		"2025-03-26": rule.Medium, "2025-03-26 2024-11-05": rule.Medium, "2025-06-18 2025-03-26": rule.Low,
	} {
		if got := droppedBatchSeverity(&scenario.Server{Revisions: strings.Fields(revisions)}); got != want {
			t.Errorf("%s: %s, want %s", revisions, got, want)
		}
	}
}

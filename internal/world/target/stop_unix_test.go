//go:build unix

package target

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAServerCanTidyUpBeforeItIsSignalled(t *testing.T) {
	lock := filepath.Join(t.TempDir(), "lock")
	if err := os.WriteFile(lock, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	server, err := Start(t.Context(), Spec{Command: []string{"sh", "-c", `cat; rm "$0"`, lock}}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	left := server.StopAfter(time.Minute)
	if _, err := os.Stat(lock); !left || err == nil {
		t.Errorf("it left by itself: %t; its lock: %v", left, err)
	}
}

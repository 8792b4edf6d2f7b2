// Package shareddata finds other people's data, which some tests read from a folder beside the checkout.
package shareddata

import (
	"os"
	"path/filepath"
	"testing"
)

// Path returns a file or folder under ../shared. Where that is absent the test is skipped, or under CI=true fails.
func Path(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "LICENSE")); err == nil {
			break
		}
	}
	path := filepath.Join(filepath.Dir(dir), "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("the shared test data is missing: %v", err)
	} else if err != nil {
		t.Skipf("skipped: ../shared/%s is not beside the checkout", name)
	}
	return path
}

//go:build !linux

package layer

import (
	"errors"
	"os"
)

// thisMachine has nothing that could be laid over. The sandbox says why.
func thisMachine() machine {
	return machine{subfolders: func(string) []string { return nil }, rights: func(string) (bool, bool) { return false, false }}
}

func baseFolder() string { return os.TempDir() }

func makeWhiteout(string) error { return errors.ErrUnsupported }

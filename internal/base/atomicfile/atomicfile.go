// Package atomicfile writes files that are either whole or absent.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces a file in one step.
func Write(path string, data []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".writing-*")
	if err == nil {
		_, err = file.Write(data)
		if err = errors.Join(err, file.Chmod(mode), file.Close()); err == nil {
			err = os.Rename(file.Name(), path)
		}
		if err != nil {
			_ = os.Remove(file.Name())
		}
	}
	return cannotWrite(path, err)
}

// CheckFolder proves that a file can be written in a folder, before the work that the file is to hold.
func CheckFolder(dir string) error {
	file, err := os.CreateTemp(dir, ".writing-*")
	if err == nil {
		err = errors.Join(file.Close(), os.Remove(file.Name()))
	}
	return cannotWrite("in "+dir, err)
}

func cannotWrite(what string, err error) error {
	if pathErr, is := errors.AsType[*fs.PathError](err); is {
		err = pathErr.Err // its path is the temporary one
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", what, err)
	}
	return nil
}

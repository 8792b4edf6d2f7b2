// Package must ends a benchmark at an error, after which its figures would mean nothing.
package must

import "log"

// Get returns the value, or ends the program with the error.
func Get[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

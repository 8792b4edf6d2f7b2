// Package e2e tests the program as a process: exit codes, signals, files, and servers that are out to break it.
package e2e

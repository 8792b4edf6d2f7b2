// Package bench holds the benchmarks: each folder is one command. docs/performance.md and
// docs/benchmarks.md give their results.
package bench

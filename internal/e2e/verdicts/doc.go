// Package verdicts holds the program to verdicts that it once got wrong. Its tests know only command lines, files and
// the wire, and bring their own servers, so that they can be run on any release:
//
//	go test ./internal/e2e/verdicts -long -binary /path/to/shakedown
package verdicts

//go:build !linux

package proxy

import "os/exec"

// endWithUs has no means here: when the proxy is killed, the server sees its input end.
func endWithUs(*exec.Cmd) {}

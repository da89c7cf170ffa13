//go:build !linux

package harness

import "os/exec"

// dieWithTest does nothing: only Linux ties a child's life to its parent's.
func dieWithTest(*exec.Cmd) {}

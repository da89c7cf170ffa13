package harness

import (
	"os/exec"
	"syscall"
)

// dieWithTest leaves no engine behind a test that panics or times out.
func dieWithTest(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

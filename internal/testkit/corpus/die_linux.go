package corpus

import (
	"os/exec"
	"syscall"
)

// dieWithTest covers a test that is killed or times out, and so runs no cleanup.
func dieWithTest(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

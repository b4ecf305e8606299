package ollama

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup lets Ollama be ended with its runners. If the test dies first, SIGTERM has it end them.
func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}

func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

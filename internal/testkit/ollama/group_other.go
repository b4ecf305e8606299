//go:build !linux

package ollama

import (
	"os"
	"os/exec"
)

func ownGroup(*exec.Cmd) {}

// killGroup leaves it to Ollama to end its runners, where it can be asked to.
func killGroup(p *os.Process) {
	if p.Signal(os.Interrupt) != nil {
		_ = p.Kill()
	}
}

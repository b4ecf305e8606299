//go:build !linux

package corpus

import "os/exec"

func dieWithTest(*exec.Cmd) {}

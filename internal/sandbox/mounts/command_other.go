//go:build !linux

package mounts

import (
	"errors"
	"os/exec"
)

// Wrap fails, since only Linux has mount namespaces.
func Wrap(*exec.Cmd, []Mount) error { return errors.New("a private copy can be mounted only on Linux") }

// RunIfAsked does nothing, since Wrap never starts this program here.
func RunIfAsked() {}

//go:build !linux

package fetch

import "os/exec"

// Here the browser exits when its pipe closes, and its children when it does.

func killWithParent(*exec.Cmd) {}

func killChildren(int, string) {}

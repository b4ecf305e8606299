//go:build e2e

package tools

import "testing"

func TestTheShellIsSandboxedAtEdit(t *testing.T) {
	k := newKit(t, Options{Access: "edit", Env: hostPath()}, ".git/config", "kept")
	k.gives("[exit status 0]", "shell", "command", "echo made > f")
	k.holds("f", "made\n")
	k.ok("shell", "command", "echo changed > .git/config")
	k.holds(".git/config", "kept")
	checkTreeEnds(k)
}

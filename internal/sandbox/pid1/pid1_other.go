//go:build !linux

package pid1

// RunIfAsked does nothing, since no sandbox starts this program here.
func RunIfAsked() {}

//go:build !linux

package hub

func unmapProgram() {}

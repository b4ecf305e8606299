//go:build !linux || !cgo

package hub

func returnLargeBlocks() {}

func returnFreeBlocks() {}

//go:build !linux

package extract

// limitMemory does nothing here, so only serve's polling bounds the memory.
func limitMemory() error { return nil }

//go:build !linux

package extract

// limitMemory leaves the bound to serve's own watch.
func limitMemory() error { return nil }

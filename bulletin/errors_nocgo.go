//go:build !cgo

package bulletin

// Without cgo the driver has no error codes, and opens no board. The program must still build, to say so.

// Temporary reports whether err says that the board is busy, or that its disk cannot be used for now.
func Temporary(error) bool { return false }

func damaged(error) bool { return false }

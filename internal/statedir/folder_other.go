//go:build !linux

package statedir

import "os"

// birthTime is not read here, so a folder is known by its device, its inode and its oldest files.
func birthTime(string) int64 { return 0 }

// pathOf is not known here, so a hub learns of a move from the next command in the moved folder.
func pathOf(*os.File) string { return "" }

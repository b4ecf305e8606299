package runnable

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
)

var scriptExtensions = []string{".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".pl", ".php", ".jar"}

// IsProgram reports whether a file is a Linux program or a script, by its name and its first bytes. Its mode
// would not do, since on some file systems every file is executable.
func IsProgram(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	if slices.Contains(scriptExtensions, filepath.Ext(path)) {
		return true
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start, _ := io.ReadAll(io.LimitReader(f, 4)) // what cannot be read is no program
	return bytes.HasPrefix(start, []byte("#!")) || bytes.Equal(start, []byte("\x7fELF"))
}

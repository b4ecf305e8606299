package shim

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Permit lets the run in dir be started once. Starting it uses the permit up, so a run whose files
// are then removed is lost, and never taken for one that has yet to start. The caller must know, from
// a record outside dir, that the run is new.
func Permit(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if begun(dir) {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, permitFile), nil, 0o600)
}

// Permitted reports whether the run in dir has yet to start, and still may.
func Permitted(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, permitFile))
	return err == nil && !begun(dir)
}

// Used reports whether dir holds anything other than a permit and its lock.
func Used(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return entry.Name() != permitFile && entry.Name() != lockFile
	})
}

// PredatesPermits reports whether the run in dir was started by a version that needed no permit, and
// so left none for the run that follows it.
func PredatesPermits(dir string) bool {
	_, run, _ := readStarted(dir)
	return run != "" && !strings.Contains(run, folderSeparator)
}

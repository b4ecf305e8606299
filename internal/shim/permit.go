package shim

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Permit lets the run in dir be started once. Starting it uses the permit up, so a run whose files
// are then removed is lost, and never taken for one that has yet to start. The caller must know, from
// a record outside dir, that the run is new.
func Permit(dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, permitFile)); err == nil {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if begun(dir) {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, permitFile), nil, 0o600)
}

// PermitAhead is Permit for a folder that is made ahead of need. It also makes the plain files that a shim
// would otherwise make as it claims the run.
func PermitAhead(dir string) error {
	return errors.Join(Permit(dir), os.WriteFile(filepath.Join(dir, lockFile), nil, 0o600), os.WriteFile(filepath.Join(dir, draftFile), nil, 0o600))
}

// Permitted reports whether the run in dir has yet to start, and still may.
func Permitted(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, permitFile))
	return err == nil && !begun(dir)
}

// Used reports whether dir holds anything that PermitAhead would not have put there.
func Used(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !slices.Contains([]string{permitFile, lockFile, draftFile}, entry.Name())
	})
}

// PredatesPermits reports whether the run in dir was started by a version that needed no permit, and
// so left none for the run that follows it.
func PredatesPermits(dir string) bool {
	_, run, _ := readStarted(dir)
	return run != "" && !strings.Contains(run, folderSeparator)
}

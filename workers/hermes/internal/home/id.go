package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"oyakata/internal/phrase"
	"oyakata/internal/yamlfile"
)

// Each id has an empty file in .ids, which is never removed. Creating it claims the id, and a
// lock on it marks the run as alive.
const idDir = ".ids"

const idCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

// lockTimeout is how long to wait for a lock. A listing holds each lock for a moment to see whether it is
// free, and that must not be taken for a run.
const lockTimeout = 300 * time.Millisecond

// checkID accepts YYYY-NNNN, and the names that people give the task files they write.
func checkID(id string) error {
	if id == "" || len(id) > 64 || strings.Trim(id, idCharacters) != "" {
		return BadInput(phrase.HermesBadID, yamlfile.Quote(id))
	}
	return nil
}

// createNew makes an empty file. If the file exists already, the error wraps fs.ErrExist.
func createNew(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, fileMode)
	if err != nil {
		return err
	}
	return f.Close()
}

// newID claims the next id of the year. No other process can be given the same one.
func (h Home) newID(now time.Time) (string, error) {
	if err := os.MkdirAll(h.path(idDir), dirMode); err != nil {
		return "", err
	}
	year, last := now.Format("2006-"), 0
	// Tasks and reports may have been written by hand, or copied from another home.
	for folder, prefix := range map[string]string{idDir: "", "task": "task-", "history": "report-"} {
		names, err := namesIn(h.path(folder), prefix+year, "")
		if err != nil {
			return "", err
		}
		for _, name := range names {
			digits, _, _ := strings.Cut(name, ".")
			if n, err := strconv.ParseInt(digits, 10, 31); err == nil {
				last = max(last, int(n))
			}
		}
	}
	for {
		last++
		id := fmt.Sprintf("%s%04d", year, last)
		if err := createNew(h.path(idDir, id)); !errors.Is(err, fs.ErrExist) {
			return id, err
		}
	}
}

// namesIn returns, in order, what stands between prefix and suffix in the names of a folder's
// files. A missing folder is empty.
func namesIn(dir, prefix, suffix string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if rest, ok := strings.CutPrefix(e.Name(), prefix); ok && strings.HasSuffix(rest, suffix) {
			names = append(names, strings.TrimSuffix(rest, suffix))
		}
	}
	return names, nil
}

// lock takes an id for this process alone, and refuses one that is running.
func (h Home) lock(id string) (*flock.Flock, error) {
	path := h.path(idDir, id)
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	lock := flock.New(path)
	if ok, err := lock.TryLock(); ok || err != nil {
		return lock, err
	}
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, BadInput(phrase.HermesRunLocked, id)
	}
	return lock, err
}

// ifNotRunning calls f unless a process is running the id. No process can start it until f returns.
func (h Home) ifNotRunning(id string, f func()) {
	lock := flock.New(h.path(idDir, id), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if free || errors.Is(err, fs.ErrNotExist) {
		f()
	}
	_ = lock.Unlock()
}

// IsRunning reports whether some process is running the id.
func (h Home) IsRunning(id string) bool {
	active := checkID(id) == nil
	if active {
		h.ifNotRunning(id, func() { active = false })
	}
	return active
}

package orchestrator

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"oyakata/internal/api"
	"oyakata/policy"
)

// Collect removes the tasks that were done or cancelled long enough ago, with their logs. Tasks that
// need review stay.
func (o *Orchestrator) Collect(caller api.Caller, r api.Collect) (removed api.Collected, err error) {
	if err := policy.Allow(caller, policy.Administer, "remove old tasks"); err != nil {
		return removed, err
	}
	if r.OlderThanSec < 0 {
		return removed, api.Errorf(api.Invalid, "the age must not be negative")
	}
	const century = 100 * 365 * 24 * 3600
	age := time.Duration(min(r.OlderThanSec, century) * float64(time.Second))
	err = o.commit(func(c *change) (err error) {
		if removed.Tasks, err = c.FinishedBefore(c.Now.Add(-age)); err != nil || r.DryRun {
			return err
		}
		return c.Remove(removed.Tasks)
	})
	if err != nil {
		return api.Collected{}, err
	}
	for _, id := range removed.Tasks {
		removed.Bytes += sizeOf(o.opts.State.Task(id))
	}
	if r.DryRun {
		return removed, nil
	}
	return removed, o.removeOrphanedFolders()
}

// removeOrphanedFolders goes by the board, so it also finishes a gc that was interrupted.
func (o *Orchestrator) removeOrphanedFolders() error {
	entries, err := os.ReadDir(o.opts.State.Tasks())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if id, notTask := strconv.ParseInt(entry.Name(), 10, 64); notTask == nil {
			if _, missing := o.board.Task(id); api.CodeOf(missing) == api.NotFound {
				err = errors.Join(err, os.RemoveAll(o.opts.State.Task(id)))
			}
		}
	}
	return err
}

func sizeOf(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total
}

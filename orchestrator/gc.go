package orchestrator

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/policy"
)

// Collect removes the tasks that were done or cancelled long enough ago, with their logs. Tasks that
// need review or have changes to accept stay.
func (o *Orchestrator) Collect(caller api.Caller, r api.Collect) (removed api.Collected, err error) {
	if err := o.allow(caller, policy.Administer, "remove old tasks"); err != nil {
		return removed, err
	}
	if r.OlderThanSec < 0 {
		return removed, api.Errorf(api.Invalid, "the age must not be negative")
	}
	const century = 100 * 365 * 24 * 3600
	age := time.Duration(min(r.OlderThanSec, century) * float64(time.Second))
	o.workspaces.Lock()
	defer o.workspaces.Unlock()
	before := time.Now().Add(-age)
	old, err := o.board.Removable(before)
	if err != nil {
		return removed, err
	}
	sizes := map[int64]int64{}
	for _, t := range old {
		size := sizeOf(o.opts.State.Task(t.ID))
		if err := o.removeTrees(&t, r.DryRun); err != nil {
			o.opts.Log.Error().Err(err).Int64("task_id", t.ID).Msg("cannot remove a worktree, so its task stays")
			continue
		}
		sizes[t.ID] = size
	}
	// Listed before the commit, since a new task's folder may be made a moment before the task.
	folders, err := os.ReadDir(o.opts.State.Tasks())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return removed, err
	}
	removed.Tasks = []int64{}
	err = o.commit(func(c *change) error {
		old, err := c.Removable(before) // less any that has gained a dependant meanwhile
		for _, t := range old {
			if size, cleared := sizes[t.ID]; cleared {
				removed.Tasks, removed.Bytes = append(removed.Tasks, t.ID), removed.Bytes+size
				if t.Unmerged {
					removed.Refs = append(removed.Refs, t.Ref)
				}
			}
		}
		if err != nil || r.DryRun {
			return err
		}
		return errors.Join(c.Remove(removed.Tasks), c.Prune(before))
	})
	if err != nil {
		return api.Collected{}, err
	}
	if r.DryRun {
		return removed, nil
	}
	return removed, o.removeOrphaned(folders)
}

// removeTrees keeps the refs of any work that was never accepted.
func (o *Orchestrator) removeTrees(t *bulletin.Task, dryRun bool) (err error) {
	for n := 1; n <= t.Tree && !dryRun; n++ {
		err = errors.Join(err, o.git.Remove(o.ctx, o.tree(t, n), true))
	}
	return err
}

// removeOrphaned goes by the board, so it also finishes a gc that was interrupted.
func (o *Orchestrator) removeOrphaned(folders []fs.DirEntry) (err error) {
	for _, entry := range folders {
		if id, notTask := strconv.ParseInt(entry.Name(), 10, 64); notTask == nil {
			if _, missing := o.board.Task(id); api.CodeOf(missing) == api.NotFound && os.RemoveAll(o.opts.State.Task(id)) != nil {
				// Again, since a shim that has just ended may have renamed its record meanwhile.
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

package orchestrator

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/clock"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/statedir"
	"oyakata/policy"
)

// collectedMark is put in a task's folder just before gc takes the task off the board. A folder that
// has neither a task nor this mark is an earlier board's, and is never removed.
const collectedMark = "collected"

// Collect removes the tasks that were done or cancelled long enough ago, with their logs. Tasks that
// need review or have changes to accept stay, and so do those that another operation is busy with.
func (o *Orchestrator) Collect(caller api.Caller, r api.Collect) (api.Collected, error) {
	if err := o.authorize(caller, policy.Administer, "remove old tasks"); err != nil {
		return api.Collected{}, err
	}
	if r.OlderThanSec < 0 {
		return api.Collected{}, api.Errorf(api.Invalid, "the age must not be negative")
	}
	const century = 100 * 365 * 24 * 3600
	age := time.Duration(min(r.OlderThanSec, century) * float64(time.Second))
	before := clock.Now().Add(-age)
	old, err := o.board.Removable(before)
	if err != nil {
		return api.Collected{}, err
	}
	sizes := map[int64]int64{}
	for _, t := range old {
		size := sizeOf(o.opts.State.Task(t.ID))
		if r.DryRun || o.discardWorkspace(&t) {
			sizes[t.ID] = size
		}
	}
	removed, err := o.removeFromBoard(sizes, before, r.DryRun)
	if err != nil || r.DryRun {
		return removed, err
	}
	return removed, errors.Join(removeCollectedFolders(o.opts.State, o.board.View), o.copies.Prune(o.ctx))
}

// discardWorkspace forgets a task's copies and changes, keeping the refs of any work that nobody has decided on. It
// reports false if the task must stay: it is busy, has run again since it was listed, or git failed.
func (o *Orchestrator) discardWorkspace(listed *bulletin.Task) bool {
	if !o.filesOf(listed).IsRecorded() {
		return true
	}
	unlock, _ := o.locks.tryLock(listed.ID)
	if unlock == nil {
		return false
	}
	defer unlock()
	t, err := o.board.Task(listed.ID)
	if err != nil || t.State != listed.State || t.Attempts != listed.Attempts {
		return false
	}
	err = o.filesOf(t).Forget(o.ctx, t.KeptOut() && !t.Unmerged())
	if err != nil {
		o.opts.Log.Error().Err(err).Int64("task_id", t.ID).Msg("cannot remove a copy, so its task stays")
	}
	return err == nil
}

// removeFromBoard removes those of the tasks in sizes that are still removable and not busy.
func (o *Orchestrator) removeFromBoard(sizes map[int64]int64, before time.Time, dryRun bool) (api.Collected, error) {
	removed := api.Collected{Tasks: []int64{}}
	var unlocks []func()
	defer func() {
		for _, unlock := range unlocks {
			unlock()
		}
	}()
	err := o.commit(func(tx *transaction) error {
		old, err := tx.Removable(before)
		if err != nil {
			return err
		}
		for _, t := range old {
			size, cleared := sizes[t.ID]
			if !cleared {
				continue
			}
			unlock, _ := o.locks.tryLock(t.ID)
			if unlock == nil {
				continue
			}
			unlocks = append(unlocks, unlock)
			removed.Tasks = append(removed.Tasks, t.ID)
			removed.Bytes += size
			if t.Unmerged() {
				removed.Refs = append(removed.Refs, t.Ref)
			}
		}
		if dryRun {
			return nil
		}
		for _, id := range removed.Tasks {
			_ = os.WriteFile(filepath.Join(o.opts.State.Task(id), collectedMark), nil, 0o600) // a task that never ran has no folder
		}
		return errors.Join(tx.Remove(removed.Tasks), tx.Prune(before), tx.PruneHolds(before))
	})
	if err != nil {
		for _, id := range removed.Tasks {
			_ = os.Remove(filepath.Join(o.opts.State.Task(id), collectedMark))
		}
		return api.Collected{}, err
	}
	return removed, nil
}

// removeCollectedFolders goes by the marks, so it also finishes a gc that was interrupted.
func removeCollectedFolders(state statedir.Dir, board bulletin.View) error {
	ids, err := numberedEntries(state.Tasks(), "")
	for _, id := range ids {
		if _, unmarked := os.Lstat(filepath.Join(state.Task(id), collectedMark)); unmarked != nil {
			continue
		}
		if _, missing := board.Task(id); api.CodeOf(missing) == api.NotFound {
			err = errors.Join(err, removeMarkLast(state.Task(id)))
		}
	}
	return err
}

// removeMarkLast removes a task's folder, which stays marked for as long as anything else is in it.
func removeMarkLast(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // another gc came first
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Name() != collectedMark && mounts.RemoveAll(path) != nil {
			// Again, since a shim that has just ended may have renamed its record meanwhile.
			err = errors.Join(err, mounts.RemoveAll(path))
		}
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// numberedEntries returns each N for which dir has an entry named prefix+N. A
// folder that is missing has none.
func numberedEntries(dir, prefix string) ([]int64, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var numbers []int64
	for _, entry := range entries {
		digits, found := strings.CutPrefix(entry.Name(), prefix)
		n, notNumber := strconv.ParseInt(digits, 10, 48) // larger ones are no ids of ours, and would use them up
		if found && notNumber == nil && n > 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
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

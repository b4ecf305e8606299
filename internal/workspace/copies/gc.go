package copies

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace/listing"
)

// Forget deletes all that is kept of a task outside its own folder. The refs of work that never landed stay,
// unless it is unwanted: that is only said of the task's last copy.
func (t Task) Forget(ctx context.Context, unwanted bool) error {
	if !t.IsRecorded() {
		return nil
	}
	return t.modify(ctx, func(t *openTask) error {
		_ = t.keepPending(ctx) // a folder that cannot be saved must still be removable
		for _, number := range t.SettledCopies {
			if err := t.store.DeleteRefs(t.refsOfCopy(number)); err != nil {
				return err
			}
		}
		if t.Settled || unwanted {
			if err := t.store.DeleteRefs(t.refs()); err != nil {
				return err
			}
		}
		if err := t.deleteReleasedRefs(ctx); err != nil {
			return err
		}
		t.unregisterReleased(ctx)
		return errors.Join(t.removeRunParts(), os.Remove(t.recordFile(t.Name)))
	})
}

// KeepBaseFor lets the base change, unless one of these tasks uses it. It is for the start of a hub, which
// knows whose attempts are open.
func (p *Project) KeepBaseFor(open []Task) {
	users, _ := os.ReadDir(p.file("base.users")) // there may never have been any
	for _, user := range users {
		if !slices.ContainsFunc(open, func(t Task) bool { return t.Name == user.Name() }) {
			_ = os.Remove(p.file("base.users", user.Name())) // at worst, new copies take a little longer
		}
	}
}

// Prune frees the stored files that no task needs. If no task is left, it also frees the base.
func (p *Project) Prune(ctx context.Context) error {
	if !exists(p.file("chain.json")) {
		return nil
	}
	return p.modify(ctx, func(op *operation) error {
		p.pruning.Lock()
		defer p.pruning.Unlock()
		records, err := op.records()
		if err != nil {
			return err
		}
		// Only pending work needs the snapshots before the last.
		anyPending := slices.ContainsFunc(records, func(r record) bool { return !r.Settled })
		if !anyPending {
			alone, err := op.store.Commit(ctx, snapshotSubject, op.chain.Tree)
			if err == nil {
				err = op.setChain(alone)
			}
			if err != nil {
				return err
			}
		}
		last, _ := listing.Load(op.file("snapshot.listing"))
		keep := []string{op.chain.Commit, last.Label}
		var extracted []string
		for _, r := range records {
			keep = append(keep, r.Snapshot.Tree, r.Begin.Tree, r.Work.Tree, r.Merged, r.BeforeCheck, r.Checked, r.Unchecked, r.RepoBegan.Tree)
			if anyPending {
				object, _ := op.objects.Find(r.Work.Commit) // an earlier prune may have taken it
				keep = append(keep, object.ID)
			}
			commits := r.Commits
			for _, change := range slices.Concat(r.Landed, r.Undone) {
				keep = append(keep, change.From, change.To, change.Shown.From, change.Shown.To, change.Own.From, change.Own.To)
				commits = slices.Concat(commits, change.Commits)
			}
			for _, commit := range commits {
				keep = append(keep, commit.From, commit.To)
			}
			for _, made := range r.Made {
				keep = append(keep, made.To)
			}
			for _, repo := range r.Repos {
				extracted = append(extracted, repo.Extracted)
			}
		}
		err = errors.Join(op.store.Prune(ctx, keep), os.RemoveAll(op.file(shortcutsFolder)))
		folders, _ := os.ReadDir(op.file("extracted")) // most projects have none
		for _, folder := range folders {
			if !slices.Contains(extracted, folder.Name()) {
				err = errors.Join(err, mounts.RemoveAll(op.file("extracted", folder.Name())))
			}
		}
		if len(records) == 0 {
			err = errors.Join(err, os.RemoveAll(op.file("base.listing")), mounts.RemoveAll(op.baseDir()))
		}
		return err
	})
}

func (op *operation) records() (all []record, err error) {
	files, _ := os.ReadDir(op.file("tasks")) // there may never have been any
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		var r record
		if err := readJSON(op.file("tasks", file.Name()), &r); err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

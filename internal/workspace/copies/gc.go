package copies

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"oyakata/internal/workspace/listing"
)

// Forget deletes all that is kept of a task outside its own folder. The refs of work that never landed stay.
func (t Task) Forget(ctx context.Context) error {
	if !t.IsRecorded() {
		return nil
	}
	return t.modify(ctx, func(t *openTask) error {
		if t.Settled {
			if err := errors.Join(t.store.DeleteRefs(t.refs()), t.deleteReleasedRefs(ctx)); err != nil {
				return err
			}
		}
		t.unregisterReleased(ctx)
		return errors.Join(t.removeRunParts(), os.Remove(t.recordFile(t.Name)))
	})
}

// KeepBaseFor lets the base change, unless one of these tasks uses it. It is for the start of a hub, which
// knows whose attempts are open.
func (p *Project) KeepBaseFor(open []Task) {
	users, _ := os.ReadDir(p.path("base.users")) // there may never have been any
	for _, user := range users {
		if !slices.ContainsFunc(open, func(t Task) bool { return t.Name == user.Name() }) {
			_ = os.Remove(p.path("base.users", user.Name())) // at worst, new copies take a little longer
		}
	}
}

// Prune frees the stored files that no task needs. If no task is left, it also frees the base.
func (p *Project) Prune(ctx context.Context) error {
	if !exists(p.path("chain.json")) {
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
		if !slices.ContainsFunc(records, func(r record) bool { return !r.Settled }) {
			alone, err := op.store.Commit(ctx, snapshotSubject, op.chain.Tree)
			if err == nil {
				err = op.setChain(alone)
			}
			if err != nil {
				return err
			}
		}
		last, _ := listing.Load(op.path("snapshot.listing"))
		keep := []string{op.chain.Commit, last.Label}
		var extracted []string
		for _, r := range records {
			keep = append(keep, r.Snapshot.Tree, r.Begin.Tree, r.Work.Tree, r.Merged)
			if !r.Settled {
				keep = append(keep, r.Work.Commit)
			}
			for _, change := range slices.Concat(r.Landed, r.Undone) {
				keep = append(keep, change.From, change.To)
			}
			for _, repo := range r.Repos {
				extracted = append(extracted, repo.Extracted)
			}
		}
		err = op.store.Prune(ctx, keep)
		folders, _ := os.ReadDir(op.path("extracted")) // most projects have none
		for _, folder := range folders {
			if !slices.Contains(extracted, folder.Name()) {
				err = errors.Join(err, RemoveAll(op.path("extracted", folder.Name())))
			}
		}
		if len(records) == 0 {
			err = errors.Join(err, os.RemoveAll(op.path("base.listing")), RemoveAll(op.baseDir()))
		}
		return err
	})
}

func (op *operation) records() (all []record, err error) {
	files, _ := os.ReadDir(op.path("tasks")) // there may never have been any
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), ".json") {
			continue
		}
		var r record
		if err := readJSON(op.path("tasks", file.Name()), &r); err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

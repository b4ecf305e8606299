package copies

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/store"
)

// The release d1cfca5 (format 5) kept tasks' work under refs in the project's repository, and their copies were
// git worktrees. This file migrates that work to the store. The old refs also hold the workers' own commits,
// so they stay until gc removes their task.

// Migrate brings the work of tasks from format 5 into the store, unless the store has a chain. list
// returns every task that has had a copy. A task whose refs are gone gets no record.
func (p *Project) Migrate(ctx context.Context, list func() ([]Copy, error)) error {
	if exists(p.file("chain.json")) || !exists(p.own) {
		return nil
	}
	all, err := list()
	if err != nil || len(all) == 0 {
		return err
	}
	// An interrupted accept is judged by the chain, so this does not go through modify.
	return p.read(ctx, func(op *operation) error {
		r := op.repoAt(ctx, "")
		if r == nil {
			return nil
		}
		format, err := r.Output(ctx, "rev-parse", "--show-object-format")
		if err == nil {
			err = op.store.Create(format)
		}
		var chain store.Version
		for _, c := range all {
			if err == nil {
				err = op.migrate(ctx, r, c, &chain)
			}
		}
		if err != nil {
			return phrase.Errorf("move the tasks' changes from the project's repository to the state folder: %w", err)
		}
		return op.setChain(chain)
	})
}

// migrate gives one task a record. It sets chain, if that is empty, to the one that the task's work began from.
func (op *operation) migrate(ctx context.Context, r *operatorRepo, c Copy, chain *store.Version) error {
	t := &openTask{operation: op, Task: c.Task, record: record{Prefix: op.prefix, MigratedCopy: c.Number, copyRecord: copyRecord{Number: c.Number, Layout: shown}}}
	out, err := r.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname)", t.refs()+"/")
	refs := map[string]string{}
	for line := range strings.Lines(out) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[strings.TrimPrefix(name, t.refs()+"/")] = id
	}
	if err != nil || refs["work"] == "" {
		return err
	}
	if chain.Commit == "" {
		// The first snapshot's subject names the chain's ref.
		subject, err := r.Output(ctx, "rev-list", "--first-parent", "--max-parents=0", "--no-commit-header", "--format=%s", refs["work"], "--")
		if err != nil {
			return err
		}
		tip, err := r.Output(ctx, "for-each-ref", "--format=%(objectname)", strings.TrimPrefix(subject, "Snapshot for "))
		if err != nil || tip == "" {
			return err
		}
		if *chain, err = op.fetch(ctx, r, tip, ""); err != nil {
			return err
		}
	}
	if t.Work, err = op.fetch(ctx, r, refs["work"], chain.Commit); err != nil {
		return err
	}
	for name, id := range refs {
		if strings.HasPrefix(name, "attempt-") {
			if _, err := op.fetch(ctx, r, id, chain.Commit); err != nil {
				return err
			}
			if err := op.store.SetRef(t.refs()+"/"+name, id); err != nil {
				return err
			}
		}
	}
	return t.describeMigrated(ctx, r, *chain, refs["start"])
}

// describeMigrated completes and writes the record. start is the commit that the worker was given.
func (t *openTask) describeMigrated(ctx context.Context, r *operatorRepo, chain store.Version, start string) error {
	const uncommittedSubject = "Work not yet committed when the task began"
	about, err := r.Output(ctx, "rev-list", "--max-count=1", "--no-commit-header", "--format=%P%n%s", start, "--")
	if err != nil {
		return err
	}
	if parent, subject, _ := strings.Cut(about, "\n"); subject == uncommittedSubject {
		start = parent
	}
	t.Heads = map[string]string{"": start}
	// If the work has landed, it is the second parent of one of the chain's commits.
	landings, err := t.store.Output(ctx, "rev-list", "--first-parent", "--merges", "--parents", chain.Commit, "--")
	if err != nil {
		return err
	}
	for line := range strings.Lines(landings) {
		if ids := strings.Fields(line); ids[2] == t.Work.Commit {
			before, beforeErr := t.store.Resolve(ctx, ids[1])
			after, afterErr := t.store.Resolve(ctx, ids[0])
			if err := errors.Join(beforeErr, afterErr); err != nil {
				return err
			}
			t.Landed = []landedChange{asShown(treeChange{before.Tree, after.Tree})}
		}
	}
	if t.Begin, err = t.store.Base(ctx, chain.Commit, t.Work.Commit); err != nil {
		return err
	}
	t.Checked = t.Work.Tree
	t.Snapshot, t.Settled = t.Begin, t.Begin.Tree == t.Work.Tree && !exists(t.folder())
	if exists(t.file("rewriting", filepath.Base(t.refs()))) { // the folder was being made or deleted
		t.Layout = ""
	}
	return t.write()
}

// Summarize names the saved changes of a task that Migrate has given a record. Format 5 kept no names.
func (c Copy) Summarize(ctx context.Context) (summary workspace.Summary, err error) {
	err = c.modify(ctx, func(t *openTask) error {
		pending, err := t.pending(ctx, t.Work)
		if err == nil {
			err = t.summarize(ctx, pending)
		}
		summary = t.Saved.Summary
		return err
	})
	return summary, err
}

// fetch copies a commit from the project's repository to the store, which has the commit known already.
func (op *operation) fetch(ctx context.Context, r *operatorRepo, commit, known string) (store.Version, error) {
	revisions := commit + "\n"
	if known != "" {
		revisions += "^" + known + "\n"
	}
	dir, err := op.newTemporaryDir()
	if err != nil {
		return store.Version{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	pack, err := os.Create(filepath.Join(dir, "pack"))
	if err != nil {
		return store.Version{}, err
	}
	defer pack.Close()
	if err := r.WithStdin(revisions).Stream(ctx, pack, "pack-objects", "--revs", "--quiet", "--stdout"); err != nil {
		return store.Version{}, err
	}
	receiver := op.store
	receiver.Input = pack
	if _, err := pack.Seek(0, 0); err != nil {
		return store.Version{}, err
	}
	if err := receiver.Run(ctx, "index-pack", "--stdin"); err != nil {
		return store.Version{}, err
	}
	return op.store.Resolve(ctx, commit)
}

// unregisterReleased removes git's record of the folder, if that is a worktree of the project's repository.
// It goes by the record, since a worker can write the folder's own .git.
func (t *openTask) unregisterReleased(ctx context.Context) {
	r := t.repoAt(ctx, "")
	if r == nil || t.Repos != nil {
		return
	}
	parent := filepath.Join(r.Common, "worktrees")
	records, _ := os.ReadDir(parent) // most repositories have none
	for _, record := range records {
		target, _ := os.ReadFile(filepath.Join(parent, record.Name(), "gitdir"))
		if strings.TrimSuffix(string(target), "\n") == filepath.Join(t.folder(), ".git") {
			_ = os.RemoveAll(filepath.Join(parent, record.Name())) // otherwise git prunes it in time
			_ = os.Remove(parent)                                  // only if it was the last
		}
	}
}

// deleteReleasedRefs deletes the migrated copy's refs from the project's repository, and the chain's with the
// last. The store has that copy's attempts.
func (t *openTask) deleteReleasedRefs(ctx context.Context) error {
	r := t.repoAt(ctx, "")
	if r == nil || t.MigratedCopy == 0 {
		return nil
	}
	out, err := r.Output(ctx, "for-each-ref", "--format=%(refname)", refRoot)
	var own, chains []string
	others := false
	for _, name := range strings.Fields(out) {
		switch {
		case strings.HasPrefix(name, t.refsOfCopy(t.MigratedCopy)+"/"):
			own = append(own, name)
		case strings.HasPrefix(name, operatorRef):
			chains = append(chains, name)
		default:
			others = true
		}
	}
	if err != nil || own == nil {
		return err
	}
	if !others {
		own = append(own, chains...)
	}
	return r.WithStdin("delete "+strings.Join(own, "\ndelete ")+"\n").Run(ctx, "update-ref", "--stdin")
}

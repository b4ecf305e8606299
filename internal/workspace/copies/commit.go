package copies

import (
	"context"
	"errors"
	"io"
	"slices"

	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace/committer"
	"oyakata/internal/workspace/store"
)

// Committed is where a task's changes have been committed.
type Committed struct {
	Commit string // empty if they needed none
	Branch string // empty on a detached HEAD
}

// committedID returns the id that the operator's git would give a stored file.
func (op *operation) committedID(ctx context.Context, target committer.Target, name string, item store.Item) (id string, err error) {
	err = op.objects.Read(item.ID, func(content io.Reader) (err error) {
		git := target.Repo.Git
		git.Input = content
		id, err = git.Output(ctx, "hash-object", "--stdin", "--path", name)
		return err
	})
	return id, err
}

// IsEmpty reports whether the target needs no commit.
func (plan *CommitPlan) IsEmpty() bool { return len(plan.drafts) == 0 }

// RequireChecked returns an *UncheckedError unless the target's files would be those that the last task's
// check was given, or else the tree checked. Files that git does not track count as the operator has them.
func (plan *CommitPlan) RequireChecked(ctx context.Context, checked string) error {
	return plan.last.modify(ctx, func(t *openTask) error { return t.requireChecked(ctx, plan.tree(), checked) })
}

// Make makes the commits, and leaves the operator's refs, index and files as they are. clean is applied to
// each message. Hooks may take long, so it holds no lock. The caller calls Close afterwards.
func (plan *CommitPlan) Make(ctx context.Context, clean func(string) string, canOverlay bool) error {
	if plan.IsEmpty() {
		return nil
	}
	op, err := plan.project.begin(ctx)
	if err != nil {
		return err
	}
	defer op.objects.Close()
	if plan.dir, err = op.newTemporaryDir(); err != nil {
		return err
	}
	if plan.scratch, err = committer.NewScratch(ctx, plan.dir, plan.target, canOverlay); err != nil {
		return err
	}
	plan.made = map[string][]madeCommit{}
	from, byHooks := plan.tip, []string(nil)
	for _, d := range plan.drafts {
		rewritten, err := plan.commit(ctx, op, from, d.tree, clean(d.message))
		if err != nil {
			return err
		}
		from, byHooks = d.tree, append(byHooks, rewritten...)
		for _, made := range d.completes {
			made.Commit, made.Branch = plan.scratch.Last, plan.target.Branch
			plan.made[d.task.Name] = append(plan.made[d.task.Name], made)
		}
	}
	if err := plan.scratch.CheckIndex(ctx); err != nil {
		return err
	}
	return plan.noteHookChanges(ctx, op, sorted(byHooks))
}

// commit commits the change between two trees, and returns the paths that hooks have changed in it.
func (plan *CommitPlan) commit(ctx context.Context, op *operation, from, to, message string) ([]string, error) {
	changes, err := op.store.Changes(ctx, from, to)
	if err != nil {
		return nil, err
	}
	w, err := newWriter(ctx, plan.scratch.Files(), false)
	if err != nil {
		return nil, err
	}
	var deleted, written []string
	for _, c := range changes {
		if !c.New.Exists() {
			deleted, err = append(deleted, c.Path), errors.Join(err, w.erase(c.Path))
		}
	}
	for _, c := range changes {
		if c.New.Exists() && err == nil {
			written, err = append(written, c.Path), op.writeItem(w, c.Path, c.New)
		}
	}
	if err != nil {
		return nil, err
	}
	return plan.scratch.Commit(ctx, message, deleted, written)
}

// noteHookChanges stores what hooks, such as a formatter, have made of some files.
func (plan *CommitPlan) noteHookChanges(ctx context.Context, op *operation, names []string) error {
	if len(names) == 0 || !plan.target.CheckedOut {
		return nil
	}
	target := plan.target
	target.Tip = plan.scratch.Last
	files, err := store.Store{Git: target.Repo.Git}.Files(ctx, target.Tip)
	if err != nil {
		return err
	}
	var failure error
	tree, err := op.store.Edit(ctx, plan.tree(), func(e *store.Editor) {
		for _, name := range names {
			var item store.Item
			if i := slices.IndexFunc(files, func(c store.Change) bool { return c.Path == name }); i >= 0 {
				item = files[i].New
			}
			failure = errors.Join(failure, op.setCommitted(ctx, e, target, name, item, store.Item{}))
		}
	})
	plan.byHooks = treeChange{plan.tree(), tree}
	return errors.Join(failure, err)
}

// Publish moves the target to the commits that Make has made, all at once. On the operator's HEAD, their
// files must have the tasks' changes already.
func (plan *CommitPlan) Publish(ctx context.Context) error {
	if plan.IsEmpty() || plan.scratch.Last == plan.target.Tip {
		return nil
	}
	// The records come first. They count only once the target has their commits.
	for _, d := range plan.drafts {
		made := plan.made[d.task.Name]
		delete(plan.made, d.task.Name)
		if made == nil {
			continue
		}
		err := d.task.modify(ctx, func(t *openTask) error {
			t.Made = append(t.Made, made...)
			return t.write()
		})
		if err != nil {
			return err
		}
	}
	if err := plan.recordOwnBranch(ctx); err != nil {
		return err
	}
	if err := plan.scratch.Publish(ctx); err != nil {
		return err
	}
	plan.landHookChanges(ctx)
	plan.scratch.RunHookAfter(ctx)
	return nil
}

// ownBranches gives, for each branch that was made for tasks' commits, where it was before and after the last
// of them. It outlives the tasks.
type ownBranches map[string][]string

func (p *Project) ownBranchesFile() string { return p.file("branches.json") }

func (plan *CommitPlan) recordOwnBranch(ctx context.Context) error {
	if plan.target.CheckedOut {
		return nil
	}
	return plan.project.modify(ctx, func(op *operation) error {
		own := ownBranches{}
		if err := readJSON(op.ownBranchesFile(), &own); err != nil {
			return err
		}
		own[plan.target.Branch] = []string{plan.scratch.Last}
		if plan.target.Exists { // Publish may yet fail
			own[plan.target.Branch] = []string{plan.target.Tip, plan.scratch.Last}
		}
		return writeJSON(op.ownBranchesFile(), own)
	})
}

// landHookChanges makes the operator's files agree with what hooks have made of the commits. If that cannot
// be done cleanly, git shows the difference as an uncommitted edit.
func (plan *CommitPlan) landHookChanges(ctx context.Context) {
	if plan.byHooks.From == plan.byHooks.To {
		return
	}
	_ = plan.last.modify(ctx, func(t *openTask) error {
		written, err := t.applyToOperator(ctx, "hooks of ", []treeChange{plan.byHooks})
		if err != nil || len(t.Landed) == 0 {
			return err
		}
		// Own is no change, since the commits have this one already.
		t.Landed = append(t.Landed, landedChange{treeChange: written, Shown: written, Own: treeChange{written.To, written.To}})
		return t.write()
	})
}

// Close frees what Make needed.
func (plan *CommitPlan) Close() {
	if plan.dir != "" {
		_ = mounts.RemoveAll(plan.dir) // the next hub tries again
	}
}

// CommittedOn returns the last commit of the task's changes that a branch has, or with no branch the
// operator's HEAD.
func (t Task) CommittedOn(ctx context.Context, branch string) (found Committed, err error) {
	ref := "refs/heads/" + branch
	if branch == "" {
		ref = "HEAD"
	}
	err = t.read(ctx, func(t *openTask) error {
		r := t.repoAt(ctx, "")
		for _, made := range t.Made {
			if r != nil && r.Contains(ctx, ref, made.Commit) {
				found = Committed{made.Commit, made.Branch}
			}
		}
		return nil
	})
	if found.Commit != "" && branch != "" {
		found.Branch = branch
	}
	return found, err
}

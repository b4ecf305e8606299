package copies

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"

	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/journal"
	"oyakata/internal/workspace/store"
)

// landingTries bounds how often a landing starts again because a file changed under it.
const landingTries = 3

// ErrHeld means that nothing was changed, because the changes need a person's word. The Summary says why.
var ErrHeld = phrase.Errorf("the changes wait for accept")

// ErrNothingLanded means that there is no record of any change that a task made to the operator's files.
var ErrNothingLanded = phrase.Errorf("none of the task's changes has landed")

// Landing says on whose word changes land.
type Landing struct {
	workspace.Approval
	// Unasked says that nobody has looked at them.
	Unasked bool
	// Confined says that the task ran in a sandbox, which its changes must not get it out of unasked.
	Confined bool
	// MustBeChecked lets them land only if the result is the files that the task's check was given, or else
	// the tree Checked. Otherwise the error is an *UncheckedError.
	MustBeChecked bool
	Checked       string
	// DryRun stops where the operator's files would be written.
	DryRun bool
}

// errDryRun ends a landing that is only tried.
var errDryRun = phrase.Errorf("the landing was only tried")

// Land merges the task's pending changes into the operator's files, all or nothing, with any edits made in
// its folder since the last Save. Their index, HEAD and stash are untouched. After a *ConflictError or
// ErrHeld nothing has changed.
//
// Changes that revert the operator's uncommitted work never land at the first call, which names them in
// the result. They land at the next that is not Unasked.
func (c Copy) Land(ctx context.Context, l Landing) (saved workspace.Saved, err error) {
	err = c.modify(ctx, func(t *openTask) error {
		if err := errors.Join(c.checkKnown(t), t.checkTop(), t.checkGit(ctx)); err != nil {
			return err
		}
		err := t.land(ctx, l)
		saved = t.Saved
		return err
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return saved, err
}

// Examine does all of a landing that does not concern the operator's files. It saves edits made in the
// task's folder, asks for approval, and returns a *ConflictError for conflicts that were left unresolved.
func (c Copy) Examine(ctx context.Context, approval workspace.Approval) (saved workspace.Saved, err error) {
	err = c.modify(ctx, func(t *openTask) error {
		if err := errors.Join(c.checkKnown(t), t.checkTop(), t.checkGit(ctx)); err != nil {
			return err
		}
		_, err := t.examine(ctx, Landing{Approval: approval})
		saved = t.Saved
		return err
	})
	return saved, err
}

// examine returns the change that is to land.
func (t *openTask) examine(ctx context.Context, l Landing) (change treeChange, err error) {
	if !l.Unasked { // otherwise it has just been saved
		if err := t.saveFolder(ctx); err != nil {
			return change, err
		}
	}
	if change, err = t.pending(ctx, t.Work); err != nil {
		return change, err
	}
	if l.Check != nil {
		shown, _ := t.current(change)
		fingerprint, err := t.writePatch(ctx, shown, io.Discard)
		if err == nil {
			err = l.Check(fingerprint)
		}
		if err != nil {
			return change, err
		}
	}
	if change.From == change.To {
		return change, nil
	}
	if !l.Unasked {
		if err := t.summarize(ctx, change); err != nil {
			return change, err
		}
	}
	return change, t.checkResolved(ctx, change)
}

func (t *openTask) land(ctx context.Context, l Landing) error {
	change, err := t.examine(ctx, l)
	if err != nil {
		return err
	}
	if change.From == change.To {
		return t.settleIfLanded(ctx)
	}
	held := len(t.Saved.Reverts) > 0 && (l.Unasked || t.Named != t.Work.Tree) || len(t.Saved.Unconfined) > 0 && l.Unasked && l.Confined
	// If the work began from the last snapshot, it is enough to find the files that it changes as they were.
	trustChain := !held && !l.MustBeChecked && !l.DryRun && change.From == t.chain.Tree
	written, err := t.changeOperator(ctx, trustChain, func() (store.Version, error) {
		merged, err := t.mergeCleanly(ctx, landingSubject+t.Name, t.chain, t.Work)
		if err == nil && held { // a conflict comes first, since no accept could get past that
			t.Named = t.Work.Tree
			err = errors.Join(t.write(), ErrHeld)
		}
		if err == nil && l.MustBeChecked {
			err = t.requireChecked(ctx, merged.Tree, l.Checked)
		}
		if err == nil && l.DryRun {
			err = errDryRun
		}
		return merged, err
	})
	if err != nil {
		return err
	}
	if change.From != t.Begin.Tree { // it brought other tasks' work too, which is theirs to undo
		written = treeChange{t.Begin.Tree, t.Work.Tree}
	}
	return t.settle(context.WithoutCancel(ctx), landedChange{treeChange: written, Shown: change})
}

// settle records that the task's work has landed as a change, and frees its copy.
func (t *openTask) settle(ctx context.Context, landed landedChange) error {
	if t.Work.Tree != t.Begin.Tree || landed.From != landed.To {
		landed.Own, landed.Commits = treeChange{t.Begin.Tree, t.Work.Tree}, t.Commits
		t.Landed, t.Undone = append(t.Landed, landed), nil
	}
	t.Settled = true
	if err := t.summarize(ctx, treeChange{}); err != nil {
		return err
	}
	_ = t.free(ctx) // only to free the disk; gc tries again
	return nil
}

// settleIfLanded settles a task whose work the chain has: a dependant has brought it, or the landing was
// interrupted just after it had taken effect.
func (t *openTask) settleIfLanded(ctx context.Context) error {
	change, err := t.pending(ctx, t.Work)
	if err != nil || t.Settled || t.Work.Commit == "" || change.From != change.To {
		return err
	}
	return t.settle(ctx, asShown(treeChange{t.Begin.Tree, t.Work.Tree}))
}

// Refresh returns what has come of the task's changes, which may have landed with a dependant's.
func (c Copy) Refresh(ctx context.Context) (saved workspace.Saved, err error) {
	err = c.modify(ctx, func(t *openTask) error {
		err := errors.Join(c.checkKnown(t), t.saveFolder(ctx))
		if err == nil {
			err = t.settleIfLanded(ctx)
		}
		saved = t.Saved
		return err
	})
	return saved, err
}

// changeOperator takes a snapshot, asks next for the commit that follows it, and makes the operator's files
// agree with that, all or nothing. With trustChain, it first tries with the last snapshot.
func (op *operation) changeOperator(ctx context.Context, trustChain bool, next func() (store.Version, error)) (change treeChange, err error) {
	for try := 1; ; try++ {
		trusted := trustChain && try == 1
		if !trusted {
			if err := op.snapshot(ctx); err != nil {
				return change, err
			}
		}
		result, err := next()
		if err != nil {
			return change, err
		}
		change = treeChange{op.chain.Tree, result.Tree}
		err = op.writeOperator(ctx, result)
		if _, inTheWay := errors.AsType[*ConflictError](err); inTheWay && trusted {
			continue
		}
		edited, ok := errors.AsType[*journal.EditedError](err)
		if !ok {
			return change, err
		}
		if try == landingTries {
			return change, &ConflictError{Files: []string{edited.Path}, Why: phrase.KeepsChanging}
		}
	}
}

func (op *operation) writeOperator(ctx context.Context, result store.Version) error {
	changes, err := op.store.Changes(ctx, op.chain.Tree, result.Tree, "--find-renames")
	if err != nil {
		return err
	}
	j, err := journal.Write(op.journalDir(), journal.Plan{Top: op.top, Project: op.prefix, Changes: changes, Objects: op.objects, Result: result.Commit})
	if blocked, ok := errors.AsType[*journal.BlockedError](err); ok {
		return op.inTheWay(blocked.Paths)
	}
	if err == nil {
		err = j.Apply(ctx, op.beforeStep)
	}
	if err == nil {
		if err = op.setChain(result); err == nil { // this is the moment at which it has landed
			_ = op.recover() // if this fails, the next operation discards the journal
			return nil
		}
	}
	if undo := op.recover(); undo != nil {
		return phrase.Errorf("writing your files failed (%s), and then: %w", phrase.Of(err), undo)
	}
	return phrase.Errorf("a file could not be written, so the others were put back: %w", err)
}

// inTheWay names files that no snapshot has. Whoever lands may not see even a classified file's name, so
// its folder is named instead.
func (op *operation) inTheWay(names []string) error {
	for i, name := range names {
		for ; op.classified(name) && path.Dir(name) != "."; name = path.Dir(name) {
			names[i] = path.Dir(name)
		}
	}
	return &ConflictError{Files: sorted(names), Why: phrase.InTheWay}
}

// Undo takes all of the task's landed changes out of the operator's files, keeping later edits. After a
// *ConflictError nothing has changed.
func (t Task) Undo(ctx context.Context) (workspace.Saved, error) {
	return t.move(ctx, "Undo ", func(r *record) (apply []treeChange) {
		for _, change := range slices.Backward(r.Landed) {
			apply = append(apply, treeChange{change.To, change.From})
		}
		if apply != nil {
			r.Landed, r.Undone = nil, r.Landed
		}
		return apply
	})
}

// Redo lands again what Undo took out.
func (t Task) Redo(ctx context.Context) (workspace.Saved, error) {
	return t.move(ctx, "Redo ", func(r *record) (apply []treeChange) {
		for _, change := range r.Undone {
			apply = append(apply, change.treeChange)
		}
		r.Landed, r.Undone = append(r.Landed, r.Undone...), nil
		return apply
	})
}

// move applies the changes that choose returns, and then writes the record as choose has left it. If it is
// interrupted between the two, a second call finds the changes already made.
func (t Task) move(ctx context.Context, verb string, choose func(*record) []treeChange) (saved workspace.Saved, err error) {
	if !t.IsRecorded() {
		return saved, ErrNothingLanded
	}
	err = t.modify(ctx, func(t *openTask) error {
		if err := errors.Join(t.checkTop(), t.checkGit(ctx)); err != nil {
			return err
		}
		if len(t.Landed)+len(t.Undone) == 0 {
			return ErrNothingLanded
		}
		if _, err := t.applyToOperator(ctx, verb, choose(&t.record)); err != nil {
			return err
		}
		ctx := context.WithoutCancel(ctx)
		pending, err := t.pending(ctx, t.Work)
		if err == nil {
			err = t.summarize(ctx, pending)
		}
		saved = t.Saved
		return err
	})
	return saved, err
}

// applyToOperator merges changes into the operator's files, all or nothing, and returns what that has changed.
func (t *openTask) applyToOperator(ctx context.Context, verb string, changes []treeChange) (treeChange, error) {
	if err := t.trackChangedFiles(ctx, changes); err != nil {
		return treeChange{}, err
	}
	return t.changeOperator(ctx, false, func() (store.Version, error) {
		tree, err := t.applied(ctx, t.chain.Tree, changes)
		if err != nil {
			return store.Version{}, err
		}
		return t.store.Advance(ctx, landingSubject+verb+t.Name, tree, t.chain)
	})
}

// applied returns a tree with changes merged into it, in order.
func (op *operation) applied(ctx context.Context, tree string, changes []treeChange) (string, error) {
	for _, change := range changes {
		to, err := op.visible(ctx, change.From, change.To)
		if err != nil {
			return "", err
		}
		base, err := op.store.Commit(ctx, "Base", change.From)
		if err != nil {
			return "", err
		}
		ours, oursErr := op.store.Commit(ctx, "Ours", tree, base.Commit)
		theirs, theirsErr := op.store.Commit(ctx, "Theirs", to, base.Commit)
		if err := errors.Join(oursErr, theirsErr); err != nil {
			return "", err
		}
		if tree, err = op.mergeTrees(ctx, ours.Commit, theirs.Commit); err != nil {
			return "", err
		}
	}
	return tree, nil
}

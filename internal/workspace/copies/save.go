package copies

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// EndSetup implements workspace.Workspace.
func (c Copy) EndSetup(ctx context.Context, succeeded bool) error {
	return c.modify(ctx, func(t *openTask) error {
		changes, err := t.readChanges(ctx, true)
		if err != nil {
			return err
		}
		for _, change := range changes.files {
			if change.New.Kind.IsLeaf() {
				t.SetupFiles = append(t.SetupFiles, change.Path)
			}
		}
		t.SetupFiles, t.LeftOut = sorted(t.SetupFiles), sorted(append(t.LeftOut, changes.ignored...))
		if err := t.rememberListing(changes.now); err != nil {
			return err
		}
		t.NeedsSetup = !succeeded
		return t.write()
	})
}

// Save implements workspace.Workspace. A second call for an attempt returns what the first did. If it
// fails, the work counts as pending, so that nothing removes it.
func (c Copy) Save(ctx context.Context, attempt int) (saved *workspace.Saved, err error) {
	if !c.IsRecorded() {
		return nil, nil
	}
	folder := c.Dir
	err = c.modify(ctx, func(t *openTask) error {
		if t.Number != c.Number { // it was never made
			return nil
		}
		folder = t.folder()
		if t.SavedFor != attempt {
			if err := t.saveAttempt(ctx, attempt); err != nil {
				return err
			}
		}
		saved = &t.Saved
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return &workspace.Saved{State: workspace.Pending}, phrase.Error{Phrase: phrase.NotSaved.With(folder, err)}
	}
	return saved, err
}

func (t *openTask) saveAttempt(ctx context.Context, attempt int) error {
	if err := t.saveFolder(ctx); err != nil {
		return err
	}
	change, err := t.pending(ctx, t.Work)
	if err != nil {
		return err
	}
	// A task that has changed nothing has nothing to land, although its files have its dependencies' changes.
	t.SavedFor, t.Settled, t.Checked = attempt, change.From == change.To || t.Work.Tree == t.Begin.Tree, t.Work.Tree
	t.Saved.Untouched = t.Work.Tree == t.Given
	if !t.Settled {
		t.saveWorkerCommits(ctx)
		if err := t.keepUnderRef(ctx, change); err != nil {
			return err
		}
	}
	return t.summarize(ctx, change)
}

// keepUnderRef makes a change the commit of the last saved attempt's ref. That leads to no snapshot but the
// change's own, so that keeping it keeps little.
func (t *openTask) keepUnderRef(ctx context.Context, change treeChange) error {
	from, err := t.store.Commit(ctx, "Before "+t.Name, change.From)
	if err != nil {
		return err
	}
	to, err := t.store.Commit(ctx, fmt.Sprintf("Work of %s, attempt %d", t.Name, t.SavedFor), change.To, from.Commit)
	if err != nil {
		return err
	}
	t.Saved.Ref = fmt.Sprint(t.refs(), "/attempt-", t.SavedFor)
	return t.store.SetRef(t.Saved.Ref, to.Commit)
}

// keepPending brings the ref up to date with edits made by hand, before the copy is given up.
func (t *openTask) keepPending(ctx context.Context) error {
	if err := t.saveFolder(ctx); err != nil || t.SavedFor == 0 {
		return err
	}
	change, err := t.pending(ctx, t.Work)
	if err != nil || change.From == change.To {
		return err
	}
	return t.keepUnderRef(ctx, change)
}

// saveFolder brings the saved work up to date with the folder.
func (t *openTask) saveFolder(ctx context.Context) error {
	if !t.holdsWork() {
		return nil
	}
	changes, err := t.readChanges(ctx, false)
	if err != nil {
		return err
	}
	if t.Repos != nil {
		if err := t.disarmRepos(ctx, changes.now.Repos); err != nil {
			return err
		}
	}
	if len(changes.files)+len(changes.ignored) == 0 {
		return nil
	}
	if t.Work, err = t.workWith(ctx, changes.files); err != nil {
		return err
	}
	t.LeftOut = sorted(append(t.LeftOut, changes.ignored...))
	// The record goes first. If the listing is then lost, the same changes are only read again.
	if err := t.write(); err != nil {
		return err
	}
	return t.rememberListing(changes.now)
}

// workWith returns the saved work with changes in the folder.
func (t *openTask) workWith(ctx context.Context, changes []listing.Change) (store.Version, error) {
	tree, err := t.store.Import(ctx, t.Work.Tree, store.Folder{Dir: t.folder(), Unlock: true}, changes)
	if err == nil {
		tree, err = t.keepLineEndings(ctx, t.Work.Tree, tree)
	}
	if err != nil {
		return t.Work, err
	}
	return t.store.Advance(ctx, "Work of "+t.Name, tree, t.Work)
}

// pending returns the change that landing some work would bring. That includes the pending work of the
// tasks that it was built on.
func (t *openTask) pending(ctx context.Context, work store.Version) (change treeChange, err error) {
	if t.Settled || work.Commit == "" || work == t.chain {
		return change, nil
	}
	base, err := t.store.Base(ctx, t.chain.Commit, work.Commit)
	if err != nil {
		return change, err
	}
	change.From = base.Tree
	change.To, err = t.visible(ctx, base.Tree, work.Tree)
	return change, err
}

// current returns the changes that the task stands for: what is pending, or else what has landed, or else
// what was undone.
func (t *openTask) current(pending treeChange) ([]landedChange, workspace.State) {
	switch {
	case pending.From != pending.To && !t.Settled:
		return []landedChange{asShown(pending)}, workspace.Pending
	case len(t.Landed) > 0:
		return t.Landed, workspace.Landed
	case len(t.Undone) > 0:
		return t.Undone, workspace.Undone
	}
	return nil, workspace.None
}

// summarize brings the record's Saved up to date, and writes the record.
func (t *openTask) summarize(ctx context.Context, pending treeChange) error {
	all, state := t.current(pending)
	var files []string
	s := workspace.Summary{LeftOut: firstNames(slices.Concat(t.LeftOut, t.SetupFiles, t.refsSetAside()))}
	for _, change := range all {
		changes, err := t.store.Changes(ctx, change.From, change.To, "--find-renames")
		if err != nil {
			return err
		}
		changes = slices.DeleteFunc(changes, func(c store.Change) bool { return t.classified(c.Path) })
		files = append(files, store.Paths(changes)...)
		added, deleted, err := t.store.CountLines(ctx, change.From, change.To)
		if err != nil {
			return err
		}
		s.Added, s.Deleted = s.Added+added, s.Deleted+deleted
		if state == workspace.Pending {
			reverts, err := t.reverts(ctx, changes)
			if err != nil {
				return err
			}
			s.Reverts = firstNames(reverts)
		}
	}
	files = sorted(files)
	if state != workspace.Landed {
		s.Unconfined = firstNames(slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !t.runsUnconfined(name) }))
	}
	s.Files = firstNames(files)
	s.MoreFiles = len(files) - len(s.Files)
	s.LeftOut = slices.DeleteFunc(s.LeftOut, func(name string) bool {
		_, lands := slices.BinarySearch(files, name)
		return lands
	})
	t.Saved.State, t.Saved.Summary, t.Saved.Tree = state, s, t.Work.Tree
	return t.write()
}

func (t *openTask) runsUnconfined(name string) bool {
	isHook := t.HooksPath != "" && listing.Within(name, t.HooksPath)
	choosesFilters := t.HasFilter && path.Base(name) == ".gitattributes"
	return t.selects(t.Unconfined, name) || isHook || choosesFilters || slices.Contains(sandbox.NamedPaths(t.top, t.GitCommands), name)
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func firstNames(names []string) []string {
	names = sorted(names)
	return names[:min(len(names), workspace.MaxNames)]
}

// Diff implements workspace.Workspace. It never waits for another operation, and disturbs no worker.
func (c Copy) Diff(ctx context.Context, live bool, w io.Writer) (fingerprint string, err error) {
	err = c.read(ctx, func(t *openTask) error {
		if err := c.checkKnown(t); err != nil {
			return err
		}
		work := t.Work
		if t.Number != c.Number {
			work = store.Version{}
		} else if live && t.holdsWork() && !t.NeedsSetup {
			changes, err := t.readChanges(ctx, false)
			if err == nil {
				work, err = t.workWith(ctx, changes.files)
			}
			// If the folder was being freed or made again, what was read is not the worker's doing.
			if again, reopenErr := t.open(c.Task); reopenErr == nil && (again.Layout != t.Layout || again.Work != t.Work) {
				t, work, err = again, again.Work, readJSON(t.file("chain.json"), &t.chain)
			}
			if err != nil {
				return err
			}
		}
		pending, err := t.pending(ctx, work)
		if err != nil {
			return err
		}
		changes, _ := t.current(pending)
		fingerprint, err = t.writePatch(ctx, changes, w)
		return err
	})
	return fingerprint, err
}

// writePatch writes changes one after the other. It returns the fingerprint of the last, since the others
// can no longer change. The trees stand for every byte, so nothing is read for a caller who wants only that.
func (op *operation) writePatch(ctx context.Context, changes []landedChange, w io.Writer) (string, error) {
	sum := sha256.New()
	for _, change := range changes {
		sum.Reset()
		from := change.Shown.From
		to, err := op.visible(ctx, from, change.Shown.To)
		if err == nil {
			err = op.store.Stream(ctx, sum, "diff-tree", "-r", "-z", from, to, "--")
		}
		if err == nil && w != io.Discard {
			err = op.store.Patch(ctx, from, to, w)
		}
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

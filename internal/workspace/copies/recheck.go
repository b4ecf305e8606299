package copies

import (
	"context"
	"errors"
	"os"
	"slices"

	"oyakata/internal/workspace"
	"oyakata/internal/workspace/store"
)

// UncheckedError means that nothing was changed, because the result would be files that no check has passed.
type UncheckedError struct {
	// Tree names those files, for EnterMerged and for Landing.Checked.
	Tree string
	// Files are those in which they differ from the last that were checked.
	Files []string
}

func (*UncheckedError) Error() string { return "the merged files have not been checked" }

// requireChecked returns an *UncheckedError unless a tree is the one that the task's attempt has checked,
// or the other that has been checked since.
func (t *openTask) requireChecked(ctx context.Context, tree, other string) error {
	if tree == t.Checked || tree == other {
		return nil
	}
	last := t.Checked
	if other != "" && other == t.Unchecked {
		last = other
	}
	changes, err := t.store.Changes(ctx, last, tree)
	t.Unchecked = tree
	if err := errors.Join(err, t.write()); err != nil {
		return err
	}
	return &UncheckedError{Tree: tree, Files: slices.DeleteFunc(store.Paths(changes), t.classified)}
}

// EnterMerged returns a place that shows the tree of an UncheckedError, with the ignored files that the task
// wrote and none of its setup's other files. Runs there share what they write, until EndAttempt discards it.
func (c Copy) EnterMerged(ctx context.Context, tree string, layout workspace.Layout) (place workspace.Place, err error) {
	err = c.modify(ctx, func(t *openTask) error {
		if t.Showing != tree || t.Layout != layout {
			if err := t.showMerged(ctx, tree, layout); err != nil {
				return err
			}
		}
		place = t.place(ctx)
		if layout != workspace.Layered {
			return nil
		}
		place.View.Layers = slices.Insert(place.View.Layers, 0, t.beside("check", "merged"), t.folder())
		place.View.OwnLayers = 2
		place.View.Folder = t.beside("check", "files")
		return os.MkdirAll(place.View.Folder, 0o755)
	})
	return place, errors.Join(err, makeLargeFolders(place))
}

func (t *openTask) showMerged(ctx context.Context, tree string, layout workspace.Layout) error {
	if err := t.endAttempt(ctx); err != nil {
		return err
	}
	if err := t.saveFolder(ctx); err != nil {
		return err
	}
	base, now, err := t.snapshotFor(ctx, layout)
	if err != nil {
		return err
	}
	isNew, err := t.lay(ctx, layout, base, now, t.Prepared+1)
	t.MissedSetup = t.MissedSetup || isNew
	if err := errors.Join(err, t.write()); err != nil {
		return err
	}
	dir := t.beside("check", "merged")
	if layout != workspace.Layered {
		dir = t.folder()
		if err := t.beginCheck(ctx); err != nil {
			return err
		}
	}
	w, err := newWriter(ctx, dir, layout == workspace.Layered)
	if err != nil {
		return err
	}
	if err := t.hideSetupFiles(w); err != nil {
		return err
	}
	if err := t.writeChanges(w, t.Work.Tree, tree, now); err != nil {
		return err
	}
	t.Showing = tree
	return t.write()
}

// hideSetupFiles puts back the saved work wherever the setup has written.
func (t *openTask) hideSetupFiles(w *writer) error {
	if len(t.SetupFiles) == 0 {
		return nil
	}
	for _, name := range t.SetupFiles {
		if err := w.remove(name); err != nil {
			return err
		}
	}
	saved, err := t.store.Files(w.ctx, t.Work.Tree)
	for _, c := range saved {
		if _, bySetup := slices.BinarySearch(t.SetupFiles, c.Path); bySetup && err == nil {
			err = t.writeItem(w, c.Path, c.New)
		}
	}
	return err
}

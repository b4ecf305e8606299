package copies

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// Copy is the workspace of a task that has a private copy.
type Copy struct {
	Task
	// Number counts the task's copies, one more for each retry. It is 0 before the first attempt.
	Number int
	// Pending says that the caller knows of changes, so that a lost record is never read as none.
	Pending bool
	// Dependencies names the tasks whose pending changes a new copy begins with.
	Dependencies func() ([]Task, error)
	// Reviews says that it begins with the files of its one dependency as they are, and none of the operator's later edits.
	Reviews bool
}

// Prepare implements workspace.Workspace. A new copy holds what the operator sees now, with the pending
// work of its dependencies. One whose changes have landed starts again in the same way.
func (c Copy) Prepare(ctx context.Context, a workspace.Attempt) (needsSetup bool, err error) {
	dependencies, err := c.Dependencies()
	if err != nil {
		return false, err
	}
	err = c.modify(ctx, func(t *openTask) error {
		if t.Prepared != a.Number || t.Number != c.Number {
			if err := errors.Join(t.checkGit(ctx), c.checkKnown(t)); err != nil {
				return err
			}
			if err := t.prepare(ctx, c, a, dependencies); err != nil {
				return err
			}
		}
		needsSetup = t.NeedsSetup
		return nil
	})
	return needsSetup, err
}

// checkKnown returns an error if the store has lost changes that the caller knows of.
func (c Copy) checkKnown(t *openTask) error {
	if !c.Pending || t.Number == c.Number {
		return nil
	}
	t.Number = c.Number
	return api.Errorf(api.Conflict, "the state folder has no record of this task's changes: take what you need from %s, if that is there, or retry the task", t.folder())
}

func (t *openTask) prepare(ctx context.Context, c Copy, a workspace.Attempt, dependencies []Task) error {
	if err := t.endAttempt(ctx); err != nil {
		return err
	}
	if err := t.saveFolder(ctx); err != nil {
		return err
	}
	if t.Number != c.Number {
		if err := t.keepPending(ctx); err != nil {
			return err
		}
		if err := t.free(ctx); err != nil {
			return err
		}
		if t.Settled && t.Number > 0 {
			t.SettledCopies = append(t.SettledCopies, t.Number)
		}
		t.copyRecord = copyRecord{Number: c.Number, Settled: true}
	}
	base, now, err := t.snapshotFor(ctx, a.Layout)
	if err != nil {
		return err
	}
	startsAgain := t.Settled
	switch {
	case startsAgain:
		err = t.startWork(ctx, now, dependencies, c.Reviews)
	case a.Resolve, len(t.Saved.Reverts) > 0 && t.Named == t.Work.Tree:
		err = t.mergeOperator(ctx, now)
	}
	if err != nil {
		return err
	}
	t.Given = t.Checked
	if startsAgain {
		t.Given = t.Work.Tree
	}
	isNew, err := t.lay(ctx, a.Layout, base, now, a.Number)
	if err != nil {
		return err
	}
	t.Prepared, t.ReadOnly, t.NeedsSetup = a.Number, a.ReadOnly, a.Setup && (isNew || t.NeedsSetup || t.MissedSetup)
	t.MissedSetup = false
	return t.write()
}

// snapshotFor takes a snapshot, and returns the listings that lay needs for a layout.
func (op *operation) snapshotFor(ctx context.Context, layout workspace.Layout) (base, now *listing.Listing, err error) {
	base = op.baseListing()
	if layout != workspace.Layered { // a whole copy has no links, so it needs every file's entry afresh
		base = &listing.Listing{Large: base.Large}
	}
	if now, err = op.listOperator(ctx, base); err != nil {
		return nil, nil, err
	}
	return base, now, op.snapshotOf(ctx, now)
}

// startWork makes the task's work the operator's files, merged with the work of its dependencies.
func (t *openTask) startWork(ctx context.Context, now *listing.Listing, dependencies []Task, reviews bool) error {
	tips := []string{t.chain.Commit}
	for _, task := range dependencies {
		dependency, err := t.open(task)
		if err != nil {
			return err
		}
		if dependency.Work.Commit == "" {
			return api.Errorf(api.Conflict, "the state folder has no record of the changes of %s, which this task depends on: retry that task", task.Name)
		}
		if !dependency.Settled {
			tips = append(tips, dependency.Work.Commit)
		}
	}
	if reviews {
		tips = tips[len(tips)-1:]
	}
	begin, err := t.mergeAll(ctx, tips)
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		return phrase.Error{Phrase: phrase.DependenciesConflict.With(phrase.Names(conflict.Files))}
	}
	if err != nil {
		return err
	}
	if begin, err = t.afterOwnWork(ctx, begin); err != nil {
		return err
	}
	if len(t.Landed)+len(t.Undone) == 0 {
		t.Prefix = t.prefix
	}
	t.Settled, t.Merged, t.Conflicts, t.Commits = false, "", workspace.Conflicts{}, nil
	return t.receive(ctx, now, begin, begin)
}

// afterOwnWork makes a new beginning descend from work that the task has taken back without landing it. A
// dependant that was built on that work then cannot bring it back.
func (t *openTask) afterOwnWork(ctx context.Context, begin store.Version) (store.Version, error) {
	if t.Work == t.Begin {
		return begin, nil
	}
	if object, err := t.objects.Find(t.Work.Commit); object.ID == "" { // it is pruned once no task is pending
		return begin, err
	}
	if landed, err := t.store.Contains(ctx, begin.Commit, t.Work.Commit); landed || err != nil {
		return begin, err
	}
	return t.store.Commit(ctx, "Start "+t.Name+" again", begin.Tree, begin.Commit, t.Work.Commit)
}

// mergeAll merges commits, of which the first is the chain. A chain of tasks needs one merge at most,
// since each task's work descends from that of the one before.
func (t *openTask) mergeAll(ctx context.Context, commits []string) (merged store.Version, err error) {
	if len(commits) == 1 && commits[0] == t.chain.Commit {
		return t.chain, nil
	}
	newest, err := t.store.Newest(ctx, commits)
	if err != nil {
		return merged, err
	}
	slices.SortFunc(newest, func(a, b string) int { return slices.Index(commits, a) - slices.Index(commits, b) })
	for i, commit := range newest {
		next, err := t.store.Resolve(ctx, commit)
		if err == nil && i > 0 {
			next, err = t.mergeCleanly(ctx, "Start "+t.Name, merged, next)
		}
		if err != nil {
			return merged, err
		}
		merged = next
	}
	return merged, nil
}

// receive records that the task has been given the operator's listed files, and that its folder and its
// repositories must be made again.
func (t *openTask) receive(ctx context.Context, now *listing.Listing, begin, work store.Version) error {
	t.Snapshot, t.Begin, t.Work = t.chain, begin, work
	t.Layout, t.Repos, t.SetupFiles = "", nil, nil
	return t.recordHeads(ctx, now.Repos)
}

// lay makes the copy show the saved work in a layout, and reports whether the folder was made anew. The
// caller writes the record. now lists the operator's files, which the chain ends with.
func (t *openTask) lay(ctx context.Context, layout workspace.Layout, base, now *listing.Listing, attempt int) (isNew bool, err error) {
	if t.Repos != nil && t.copyRecord.ClassKey != t.Settings.ClassKey {
		t.Layout, t.Repos = "", nil // either may hold what has since been classified
	}
	if t.Repos != nil && t.lostHistory(ctx) {
		t.Repos = nil
	}
	if isNew = t.Layout != layout || !exists(t.folder()); isNew {
		if err := t.renewFolder(ctx, layout, now); err != nil {
			return false, err
		}
	}
	if layout == workspace.Layered {
		if err := t.layUnder(ctx, base, now); err != nil {
			return false, err
		}
	}
	if hasView(layout) {
		if err := t.gatherLarge(ctx); err != nil {
			return false, err
		}
		t.Large = now.Large
		if err := t.separateLarge(ctx); err != nil {
			return false, err
		}
	}
	if t.Repos == nil {
		if err := t.makeRepos(ctx, now.Repos, attempt); err != nil {
			return false, err
		}
	}
	if err := t.connectRepos(ctx, layout); err != nil || !isNew {
		return false, err
	}
	t.Layout = layout
	return true, t.relist(ctx, layout)
}

// renewFolder empties the folder of all but what is left out, and fills it if the layout is a whole copy.
func (t *openTask) renewFolder(ctx context.Context, layout workspace.Layout, now *listing.Listing) error {
	if layout != shown {
		t.SetupFiles = nil // the setup runs again
	}
	if exists(t.folder()) {
		t.Layout = ""
		if err := t.write(); err != nil {
			return err
		}
		if err := t.strip(ctx, t.SetupFiles); err != nil {
			return err
		}
	} else {
		t.Repos = nil
	}
	if layout != workspace.Layered {
		if err := t.fill(ctx, layout, now); err != nil {
			return err
		}
	}
	return os.MkdirAll(t.folder(), 0o755)
}

// Enter implements workspace.Workspace.
func (c Copy) Enter(ctx context.Context, check bool) (place workspace.Place, err error) {
	enter := c.read
	if check {
		enter = c.modify
	}
	err = enter(ctx, func(t *openTask) error {
		if t.Layout == "" {
			return api.Errorf(api.Conflict, "the task's copy has been removed: retry the task")
		}
		place = t.place(ctx)
		switch {
		case !check:
		case t.Layout == workspace.Layered:
			place.View.Layers, place.View.OwnLayers = slices.Insert(place.View.Layers, 0, t.folder()), 1
			place.View.Folder = t.beside("check", "files")
			return os.MkdirAll(place.View.Folder, 0o755)
		default:
			return t.beginCheck(ctx)
		}
		return nil
	})
	return place, errors.Join(err, makeLargeFolders(place))
}

func makeLargeFolders(place workspace.Place) (err error) {
	for _, large := range place.View.Large {
		err = errors.Join(err, os.MkdirAll(large.Folder, 0o755))
	}
	return err
}

func (t *openTask) place(ctx context.Context) workspace.Place {
	if !hasView(t.Layout) {
		return workspace.Place{Dir: filepath.Join(t.folder(), t.prefix), Redirect: t.redirectEnv, Conflicts: t.Conflicts}
	}
	view := workspace.View{Top: t.top, Folder: t.folder()}
	if t.Layout == workspace.Layered {
		view.Layers = []string{t.beside("given"), t.beside("index"), t.baseDir()}
	}
	for _, folders := range t.borrowed(ctx) {
		view.Borrowed = append(view.Borrowed, folders...)
	}
	for _, name := range t.Large {
		view.Large = append(view.Large, workspace.Large{Path: filepath.Join(t.top, name), Folder: t.largeFolder(name)})
	}
	return workspace.Place{Dir: t.root, View: view, Conflicts: t.Conflicts}
}

// EndAttempt implements workspace.Workspace. A copy with nothing pending is freed.
func (c Copy) EndAttempt(ctx context.Context) error {
	if !c.IsRecorded() {
		return nil
	}
	return c.modify(ctx, func(t *openTask) error { return t.endAttempt(ctx) })
}

func (t *openTask) endAttempt(ctx context.Context) error {
	if t.Showing != "" {
		t.Showing = ""
		if err := t.write(); err != nil {
			return err
		}
	}
	switch {
	case t.Layout == "" || t.Layout == shown && !t.Checking:
	case t.Settled, t.ReadOnly:
		t.ReadOnly = false // so that edits by hand count again
		return t.free(ctx)
	case t.Checking:
		if err := t.revertCheck(ctx); err != nil {
			return err
		}
		t.Checking = false
		if err := t.write(); err != nil {
			return err
		}
	}
	return t.removeRunParts()
}

// Path implements workspace.Workspace. It makes the folder a whole copy, unless a run is using it. While
// the changes are pending, edits there become part of them.
func (c Copy) Path(ctx context.Context, running bool) (dir string, err error) {
	err = c.modify(ctx, func(t *openTask) error {
		if t.Work.Commit == "" {
			return errors.Join(c.checkKnown(t), api.Errorf(api.Conflict, "the task has no copy yet: wait for it to start"))
		}
		dir = filepath.Join(t.folder(), t.Prefix)
		if running || t.Layout != "" && t.Layout != workspace.Layered && exists(t.folder()) {
			return nil
		}
		if err := errors.Join(t.saveFolder(ctx), t.gatherLarge(ctx)); err != nil {
			return err
		}
		now, err := t.listOperator(ctx, nil)
		if err == nil {
			err = t.snapshotOf(ctx, now)
		}
		if err == nil {
			_, err = t.lay(ctx, shown, nil, now, t.Prepared+1)
		}
		if err != nil {
			return err
		}
		return t.write()
	})
	return dir, err
}

package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
)

const (
	startSubject = "Work not yet committed when the task began"
	asideSuffix  = ".oyakata-refresh" // the folder's name for a moment during Refresh
)

// Ensure makes t's worktree if there is none, and returns the project's folder in it.
//
// A new one holds what the operator sees now, plus the saved work of after; a
// *ConflictError says that those do not merge. An existing one is left alone, but
// for losing any classified files. A removed one comes back with its saved work, or as
// new if that was accepted.
func (p *Project) Ensure(ctx context.Context, t Tree, after []Tree) (workDir string, err error) {
	err = p.modify(ctx, t, func(wt *worktree) error {
		workDir = filepath.Join(wt.Dir, wt.prefix)
		if wt.inUse() {
			if err := wt.checkKnown(); err != nil {
				return err
			}
			return wt.removeClassified(ctx)
		}
		if err := wt.saveFolder(ctx); err != nil {
			return err
		}
		merged, err := wt.merged(ctx)
		if err != nil {
			return err
		}
		if merged {
			if err := wt.startWork(ctx, after); err != nil {
				return err
			}
		}
		return wt.rebuild(ctx)
	})
	if err != nil {
		return "", err
	}
	return workDir, nil
}

// Discard takes the folder back to the saved work, so that what a check wrote there
// never becomes part of it. Ignored files stay.
func (p *Project) Discard(ctx context.Context, t Tree) error {
	return p.modify(ctx, t, func(wt *worktree) error {
		if !wt.created() || !wt.inUse() {
			return nil
		}
		if err := wt.removeClassified(ctx); err != nil {
			return err
		}
		files, err := wt.scanFolder(ctx, false)
		if err != nil {
			return err
		}
		if same, err := wt.sameFiles(ctx, files, wt.work()); same || err != nil {
			return err
		}
		return wt.rewrite(func() error { return wt.checkOut(ctx, files) })
	})
}

// Remove deletes t's folder and git's record of it, after saving what is not yet
// under a ref. forget also deletes its refs, if its work is merged or empty.
func (p *Project) Remove(ctx context.Context, t Tree, forget bool) error {
	err := p.modify(ctx, t, func(wt *worktree) error {
		if err := wt.checkKnown(); err != nil {
			return err
		}
		if err := wt.saveFolder(ctx); err != nil {
			return err
		}
		if err := wt.saveSubmodules(ctx); err != nil {
			return err
		}
		if err := wt.rewrite(wt.deleteFolder); err != nil {
			return err
		}
		if merged, err := wt.merged(ctx); !merged {
			return err
		}
		if err := os.RemoveAll(wt.project.listings(wt.Tree)); err != nil {
			return err
		}
		// Accept does not bring what is in submodules, so that never counts as merged.
		if !forget || wt.refs[refSubmodules] != "" {
			return nil
		}
		return wt.forget(ctx)
	})
	if errors.Is(err, errWorkGone) && t.SavedRef == "" {
		return os.RemoveAll(p.listings(t)) // nothing is left of it, and nobody is waiting for it
	}
	return err
}

// startWork points the task's refs at the operator's files, merged with the work of after.
func (wt *worktree) startWork(ctx context.Context, after []Tree) error {
	if err := wt.ready(ctx); err != nil {
		return err
	}
	var dependencies []*worktree
	for _, t := range after {
		dependency, err := wt.openTree(ctx, t)
		if err != nil {
			return err
		}
		if err := dependency.repair(ctx); err != nil {
			return fmt.Errorf("the changes of a task that it depends on are missing: %w", err)
		}
		if dependency.created() {
			dependencies = append(dependencies, dependency)
			wt.chain = dependency.chain // repair may have added to it
		}
	}
	idx, err := wt.snapshot(ctx)
	if err != nil {
		return err
	}
	idx.close()
	work := wt.chain
	for _, dependency := range dependencies {
		has, err := wt.isAncestor(ctx, dependency.work(), work)
		if err == nil && !has {
			work, err = wt.mergeCleanly(ctx, "Start "+wt.Name+" after "+dependency.Name, work, dependency.work(),
				"the tasks that this one depends on disagree, with each other or with your files; accept them first")
		}
		if err != nil {
			return err
		}
	}
	refs, err := wt.startAt(ctx, work)
	if err != nil {
		return err
	}
	refs[refWork] = work
	if err := wt.setRefs(ctx, refs); err != nil {
		return err
	}
	return wt.writeListings(ctx, wt.chain, work)
}

// startAt returns the refs that put the worker's HEAD at the operator's, with one
// more commit if that is needed to hold files.
func (wt *worktree) startAt(ctx context.Context, files string) (map[string]string, error) {
	head, err := wt.head(ctx)
	if err != nil {
		return nil, err
	}
	if files, err = wt.freeze(ctx, files, head, wt.classifiedPaths()); err != nil {
		return nil, err
	}
	start, err := wt.commitIfChanged(ctx, startSubject, files, head)
	if err != nil {
		return nil, err
	}
	refs := map[string]string{refStart: start, refHead: start}
	if old := wt.refs[refHead]; old != wt.refs[refStart] {
		refs[refLeft+old] = old
	}
	return refs, nil
}

// inUse reports whether the folder holds what a worker has, or left.
func (wt *worktree) inUse() bool { return hasEntries(wt.Dir) && !wt.isRewriting() }

// checkKnown returns an error if the folder has files that the repository has no refs for.
func (wt *worktree) checkKnown() error {
	if !wt.created() && wt.inUse() {
		return api.Errorf(api.Conflict, "%s has files, but the repository has no record of that worktree, as happens when it is cloned again: copy what you need from there, then move it away", wt.Dir)
	}
	return nil
}

func hasEntries(dir string) bool {
	info, err := os.Lstat(dir)
	if err != nil || !info.IsDir() {
		return false
	}
	entries, err := os.ReadDir(dir)
	return err != nil || len(entries) > 0 // an unreadable folder may hold work
}

// rewrite runs do, which changes the folder, while a marker file exists. The marker stays after a
// failure or a crash, so that a half-made or half-deleted folder is never
// taken for the worker's doing.
func (wt *worktree) rewrite(do func() error) error {
	if err := os.MkdirAll(filepath.Dir(wt.rewriteMarker()), 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(wt.rewriteMarker(), nil, atomicfile.Synced); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	if err := os.Remove(wt.rewriteMarker()); err != nil {
		return err
	}
	return syncDir(filepath.Dir(wt.rewriteMarker()))
}

func (wt *worktree) rewriteMarker() string {
	return filepath.Join(wt.project.scratch, "rewriting", wt.Name)
}

func (wt *worktree) isRewriting() bool {
	_, err := os.Lstat(wt.rewriteMarker())
	return err == nil
}

// rebuild makes the folder afresh from the refs.
func (wt *worktree) rebuild(ctx context.Context) error {
	return wt.rewrite(func() error { return wt.makeFolder(ctx) })
}

func (wt *worktree) makeFolder(ctx context.Context) error {
	if err := wt.deleteFolder(); err != nil {
		return err
	}
	if err := wt.register(ctx); err != nil {
		return err
	}
	return wt.checkOut(ctx, "")
}

// register makes an empty worktree, on no branch.
func (wt *worktree) register(ctx context.Context) error {
	return wt.run(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", wt.Dir, wt.refs[refHead])
}

// checkOut makes the worktree's files and index the saved work. before names the files that the folder
// has now, or is "" if it is empty.
func (wt *worktree) checkOut(ctx context.Context, before string) error {
	own := wt.workerIndex()
	if own == nil {
		return errors.New("git has no record of the worktree " + wt.Dir)
	}
	files, skipped, err := wt.visibleWork(ctx)
	if err != nil {
		return err
	}
	if before != "" {
		if err := own.run(ctx, "read-tree", before); err != nil {
			return err
		}
		// Files that stay the same then keep their times, and builds stay incremental.
		if err := own.run(ctx, "update-index", "-q", "--ignore-missing", "--refresh"); err != nil {
			return err
		}
	}
	if err := own.run(ctx, "read-tree", "--reset", "-u", files); err != nil {
		return err
	}
	if err := own.putSkipped(ctx, skipped); err != nil {
		return err
	}
	_ = os.Chtimes(wt.adminDir(), untouched, untouched) // if this fails, the worker is taken to have run git
	return os.MkdirAll(filepath.Join(wt.Dir, wt.prefix), 0o777)
}

// adminDir returns the folder in which git keeps the worktree's HEAD and index, or
// "". It does not rely on the worktree's .git file.
func (wt *worktree) adminDir() string {
	parent := filepath.Join(wt.common, "worktrees")
	entries, _ := os.ReadDir(parent)
	want := filepath.Join(resolve(wt.Dir), ".git")
	for _, entry := range entries {
		record := filepath.Join(parent, entry.Name())
		target, err := os.ReadFile(filepath.Join(record, "gitdir"))
		if err == nil && strings.TrimSuffix(string(target), "\n") == want {
			return record
		}
	}
	return ""
}

func (wt *worktree) deleteFolder() error {
	if err := errors.Join(removeAll(wt.Dir), removeAll(wt.Dir+asideSuffix)); err != nil {
		return err
	}
	return wt.deleteAdminDir()
}

func (wt *worktree) deleteAdminDir() error {
	record := wt.adminDir()
	if record == "" {
		return nil
	}
	// Its gitdir file goes last, so that a half-deleted record can still be found.
	entries, _ := os.ReadDir(record)
	for _, entry := range entries {
		if entry.Name() != "gitdir" {
			if err := removeAll(filepath.Join(record, entry.Name())); err != nil {
				return err
			}
		}
	}
	if err := os.RemoveAll(record); err != nil {
		return err
	}
	_ = os.Remove(filepath.Dir(record)) // only if it was the last
	return nil
}

// removeAll also deletes read-only folders, such as Go's module cache has.
func removeAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

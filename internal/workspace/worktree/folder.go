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
	err = p.change(ctx, t, func(k *task) error {
		workDir = filepath.Join(k.Dir, k.prefix)
		if k.inUse() {
			if err := k.checkOurs(); err != nil {
				return err
			}
			return k.evict(ctx)
		}
		if err := k.rescue(ctx); err != nil {
			return err
		}
		merged, err := k.merged(ctx)
		if err != nil {
			return err
		}
		if merged {
			if err := k.begin(ctx, after); err != nil {
				return err
			}
		}
		return k.build(ctx)
	})
	if err != nil {
		return "", err
	}
	return workDir, nil
}

// Discard takes the folder back to the saved work, so that what a check wrote there
// never becomes part of it. Ignored files stay.
func (p *Project) Discard(ctx context.Context, t Tree) error {
	return p.change(ctx, t, func(k *task) error {
		if !k.made() || !k.inUse() {
			return nil
		}
		if err := k.evict(ctx); err != nil {
			return err
		}
		files, err := k.scanFolder(ctx, false)
		if err != nil {
			return err
		}
		if same, err := k.sameFiles(ctx, files, k.work()); same || err != nil {
			return err
		}
		return k.rewrite(func() error { return k.checkOut(ctx, files) })
	})
}

// Remove deletes t's folder and git's record of it, after saving what is not yet
// under a ref. forget also deletes its refs, if its work is merged or empty.
func (p *Project) Remove(ctx context.Context, t Tree, forget bool) error {
	err := p.change(ctx, t, func(k *task) error {
		if err := k.checkOurs(); err != nil {
			return err
		}
		if err := k.rescue(ctx); err != nil {
			return err
		}
		if err := k.saveSubmodules(ctx); err != nil {
			return err
		}
		if err := k.rewrite(k.demolish); err != nil {
			return err
		}
		if merged, err := k.merged(ctx); !merged {
			return err
		}
		if err := os.RemoveAll(k.project.listings(k.Tree)); err != nil {
			return err
		}
		// Accept does not bring what is in submodules, so that never counts as merged.
		if !forget || k.refs[refSubmodules] != "" {
			return nil
		}
		return k.forget(ctx)
	})
	if errors.Is(err, errWorkGone) && t.SavedRef == "" {
		return os.RemoveAll(p.listings(t)) // nothing is left of it, and nobody is waiting for it
	}
	return err
}

// begin points the task at the operator's files, merged with the work of after.
func (k *task) begin(ctx context.Context, after []Tree) error {
	if err := k.ready(ctx); err != nil {
		return err
	}
	var dependencies []*task
	for _, t := range after {
		dependency, err := k.task(ctx, t)
		if err != nil {
			return err
		}
		if err := dependency.mend(ctx); err != nil {
			return fmt.Errorf("the changes of a task that it depends on are missing: %w", err)
		}
		if dependency.made() {
			dependencies = append(dependencies, dependency)
			k.chain = dependency.chain // mend may have added to it
		}
	}
	x, err := k.snapshot(ctx)
	if err != nil {
		return err
	}
	x.close()
	work := k.chain
	for _, dependency := range dependencies {
		has, err := k.isAncestor(ctx, dependency.work(), work)
		if err == nil && !has {
			work, err = k.mergeCleanly(ctx, "Start "+k.Name+" after "+dependency.Name, work, dependency.work(),
				"the tasks that this one depends on disagree, with each other or with your files; accept them first")
		}
		if err != nil {
			return err
		}
	}
	refs, err := k.startAt(ctx, work)
	if err != nil {
		return err
	}
	refs[refWork] = work
	if err := k.set(ctx, refs); err != nil {
		return err
	}
	return k.writeListings(ctx, k.chain, work)
}

// startAt returns the refs that put the worker's HEAD at the operator's, with one
// more commit if that is needed to hold files.
func (k *task) startAt(ctx context.Context, files string) (map[string]string, error) {
	head, err := k.head(ctx)
	if err != nil {
		return nil, err
	}
	if files, err = k.freeze(ctx, files, head, k.secrets()); err != nil {
		return nil, err
	}
	start, err := k.commitIfChanged(ctx, startSubject, files, head)
	if err != nil {
		return nil, err
	}
	refs := map[string]string{refStart: start, refHead: start}
	if old := k.refs[refHead]; old != k.refs[refStart] {
		refs[refLeft+old] = old
	}
	return refs, nil
}

// inUse reports whether the folder holds what a worker has, or left.
func (k *task) inUse() bool { return hasEntries(k.Dir) && !k.midRewrite() }

func (k *task) checkOurs() error {
	if !k.made() && k.inUse() {
		return api.Errorf(api.Conflict, "%s has files, but the repository has no record of that worktree, as happens when it is cloned again: copy what you need from there, then move it away", k.Dir)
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

// rewrite runs do, which changes the folder, under a mark. The mark outlives a
// failure or a crash, so that a half-made or half-deleted folder is never taken
// for the worker's doing.
func (k *task) rewrite(do func() error) error {
	if err := os.MkdirAll(filepath.Dir(k.mark()), 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(k.mark(), nil, atomicfile.Synced); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	if err := os.Remove(k.mark()); err != nil {
		return err
	}
	return syncDir(filepath.Dir(k.mark()))
}

func (k *task) mark() string { return filepath.Join(k.project.scratch, "rewriting", k.Name) }

func (k *task) midRewrite() bool {
	_, err := os.Lstat(k.mark())
	return err == nil
}

// build makes the folder afresh from the refs.
func (k *task) build(ctx context.Context) error {
	return k.rewrite(func() error { return k.makeFolder(ctx) })
}

func (k *task) makeFolder(ctx context.Context) error {
	if err := k.demolish(); err != nil {
		return err
	}
	if err := k.register(ctx); err != nil {
		return err
	}
	return k.checkOut(ctx, "")
}

// register makes an empty worktree, on no branch.
func (k *task) register(ctx context.Context) error {
	return k.run(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", k.Dir, k.refs[refHead])
}

// checkOut makes the worktree's files and index the saved work. If the folder has
// files already, they are those of the commit before.
func (k *task) checkOut(ctx context.Context, before string) error {
	g := k.ownIndex()
	if g == nil {
		return errors.New("git has no record of the worktree " + k.Dir)
	}
	files, standIns, err := k.shown(ctx)
	if err != nil {
		return err
	}
	if before != "" {
		if err := g.run(ctx, "read-tree", before); err != nil {
			return err
		}
		// Files that stay the same then keep their times, and builds stay incremental.
		if err := g.run(ctx, "update-index", "-q", "--ignore-missing", "--refresh"); err != nil {
			return err
		}
	}
	if err := g.run(ctx, "read-tree", "--reset", "-u", files); err != nil {
		return err
	}
	if err := g.standIn(ctx, standIns); err != nil {
		return err
	}
	_ = os.Chtimes(k.record(), untouched, untouched) // if this fails, the worker is taken to have run git
	return os.MkdirAll(filepath.Join(k.Dir, k.prefix), 0o777)
}

// record returns the folder in which git keeps the worktree's HEAD and index, or
// "". It does not rely on the worktree's .git file.
func (k *task) record() string {
	parent := filepath.Join(k.common, "worktrees")
	entries, _ := os.ReadDir(parent)
	want := filepath.Join(resolve(k.Dir), ".git")
	for _, entry := range entries {
		record := filepath.Join(parent, entry.Name())
		target, err := os.ReadFile(filepath.Join(record, "gitdir"))
		if err == nil && strings.TrimSuffix(string(target), "\n") == want {
			return record
		}
	}
	return ""
}

func (k *task) demolish() error {
	if err := errors.Join(removeAll(k.Dir), removeAll(k.Dir+asideSuffix)); err != nil {
		return err
	}
	return k.dropRecord()
}

func (k *task) dropRecord() error {
	record := k.record()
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

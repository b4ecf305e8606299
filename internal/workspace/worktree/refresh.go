package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const conflictTrailer = "Conflict: "

// Refresh merges what the operator sees now into t's worktree, and returns the
// files left for the worker to resolve. No worker may be running there. A second
// call for an attempt returns the first's result and leaves the folder alone.
func (p *Project) Refresh(ctx context.Context, t Tree, attempt int) (conflicts []string, err error) {
	err = p.modify(ctx, t, func(wt *worktree) (err error) {
		if !wt.created() {
			return nil
		}
		name := refRefresh + strconv.Itoa(attempt)
		done := false
		if wt.refs[name] != "" {
			if done, err = wt.isAncestor(ctx, wt.refs[name], wt.work()); err != nil {
				return err
			}
		}
		switch {
		case !done:
			err = wt.refresh(ctx, name)
		case wt.isRewriting():
			err = wt.rebuild(ctx)
		}
		if err == nil {
			conflicts, err = wt.recordedConflicts(ctx, wt.refs[name])
		}
		return err
	})
	return conflicts, err
}

func (wt *worktree) refresh(ctx context.Context, name string) error {
	if err := wt.saveFolder(ctx); err != nil {
		return err
	}
	if err := wt.saveSubmodules(ctx); err != nil {
		return err
	}
	idx, err := wt.snapshot(ctx)
	if err != nil {
		return err
	}
	idx.close()
	tree, conflicts, err := wt.mergeChain(ctx)
	if err != nil {
		return err
	}
	earlier, err := wt.unresolved(ctx, wt.chain, tree)
	if err != nil {
		return err
	}
	message := "Merge the operator's files into " + wt.Name + "\n"
	for _, file := range sorted(append(conflicts, earlier...)) {
		message += "\n" + conflictTrailer + strconv.Quote(file)
	}
	work, err := wt.commit(ctx, message, tree, wt.work(), wt.chain)
	if err != nil {
		return err
	}
	refs, err := wt.startAt(ctx, wt.chain)
	if err != nil {
		return err
	}
	refs[name], refs[refWork] = work, work

	inUse, before := wt.inUse(), wt.work()
	return wt.rewrite(func() error {
		if err := wt.setRefs(ctx, refs); err != nil {
			return err
		}
		if err := wt.writeListings(ctx, wt.chain, work); err != nil {
			return err
		}
		if inUse {
			return wt.update(ctx, before)
		}
		return wt.makeFolder(ctx)
	})
}

// mergeChain merges the newest snapshot with the work, by their refs, which then label the markers.
func (wt *worktree) mergeChain(ctx context.Context) (tree string, conflicts []string, err error) {
	work, err := wt.withoutClassified(ctx, wt.chain, wt.work())
	if err != nil {
		return "", nil, err
	}
	// The files go before the ref moves. Otherwise, after a crash, the folder would seem to redo the
	// changes that were just reverted.
	if err := wt.removeClassified(ctx); err != nil {
		return "", nil, err
	}
	if err := wt.setRefs(ctx, map[string]string{refWork: work}); err != nil {
		return "", nil, err
	}
	if tree, conflicts, err = wt.merge(ctx, wt.ref(refWork), wt.chainRef); err != nil {
		return "", nil, err
	}
	aside := strings.NewReplacer("/", "_")
	secrets := wt.classifiedOrAside("~"+aside.Replace(wt.ref(refWork)), "~"+aside.Replace(wt.chainRef))
	if secrets != nil {
		conflicts = slices.DeleteFunc(conflicts, secrets)
	}
	tree, err = wt.freeze(ctx, tree, wt.chain, secrets)
	return tree, conflicts, err
}

// update takes the folder from the work in before to the saved work, keeping its
// ignored files, such as installed packages. Git's record of it starts afresh,
// which ends any merge or rebase, and repairs whatever else the worker did to it.
func (wt *worktree) update(ctx context.Context, before string) error {
	aside := wt.Dir + asideSuffix
	if err := os.Rename(wt.Dir, aside); err != nil {
		return err
	}
	if err := wt.deleteAdminDir(); err != nil {
		return err
	}
	if err := wt.register(ctx); err != nil {
		return err
	}
	// Git registers only an empty folder. The full one takes its .git file and its place.
	link := filepath.Join(aside, ".git")
	if err := removeAll(link); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(wt.Dir, ".git"), link); err != nil {
		return err
	}
	if err := os.Remove(wt.Dir); err != nil {
		return err
	}
	if err := os.Rename(aside, wt.Dir); err != nil {
		return err
	}
	return wt.checkOut(ctx, before)
}

func (r *repo) recordedConflicts(ctx context.Context, commit string) ([]string, error) {
	raw, err := r.Output(ctx, "cat-file", "commit", commit)
	if err != nil {
		return nil, err
	}
	var files []string
	for line := range strings.SplitSeq(raw, "\n") {
		if quoted, ok := strings.CutPrefix(line, conflictTrailer); ok {
			file, err := strconv.Unquote(quoted)
			if err != nil {
				return nil, fmt.Errorf("read %q in commit %s: %w", line, commit, err)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

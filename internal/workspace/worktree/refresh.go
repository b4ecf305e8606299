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
	err = p.change(ctx, t, func(k *task) (err error) {
		if !k.made() {
			return nil
		}
		name := refRefresh + strconv.Itoa(attempt)
		done := false
		if k.refs[name] != "" {
			if done, err = k.isAncestor(ctx, k.refs[name], k.work()); err != nil {
				return err
			}
		}
		switch {
		case !done:
			err = k.refresh(ctx, name)
		case k.midRewrite():
			err = k.build(ctx)
		}
		if err == nil {
			conflicts, err = k.recordedConflicts(ctx, k.refs[name])
		}
		return err
	})
	return conflicts, err
}

func (k *task) refresh(ctx context.Context, name string) error {
	if err := k.rescue(ctx); err != nil {
		return err
	}
	if err := k.saveSubmodules(ctx); err != nil {
		return err
	}
	x, err := k.snapshot(ctx)
	if err != nil {
		return err
	}
	x.close()
	tree, conflicts, err := k.mergeChain(ctx)
	if err != nil {
		return err
	}
	earlier, err := k.unresolved(ctx, k.chain, tree)
	if err != nil {
		return err
	}
	message := "Merge the operator's files into " + k.Name + "\n"
	for _, file := range sorted(append(conflicts, earlier...)) {
		message += "\n" + conflictTrailer + strconv.Quote(file)
	}
	work, err := k.commit(ctx, message, tree, k.work(), k.chain)
	if err != nil {
		return err
	}
	refs, err := k.startAt(ctx, k.chain)
	if err != nil {
		return err
	}
	refs[name], refs[refWork] = work, work

	inUse, before := k.inUse(), k.work()
	return k.rewrite(func() error {
		if err := k.set(ctx, refs); err != nil {
			return err
		}
		if err := k.writeListings(ctx, k.chain, work); err != nil {
			return err
		}
		if inUse {
			return k.update(ctx, before)
		}
		return k.makeFolder(ctx)
	})
}

// mergeChain merges the newest snapshot with the work, by their refs, which then label the markers.
func (k *task) mergeChain(ctx context.Context) (tree string, conflicts []string, err error) {
	work, err := k.settled(ctx, k.chain, k.work())
	if err != nil {
		return "", nil, err
	}
	// First, so that if this goes no further the folder is not read as redoing what was taken back.
	if err := k.evict(ctx); err != nil {
		return "", nil, err
	}
	if err := k.set(ctx, map[string]string{refWork: work}); err != nil {
		return "", nil, err
	}
	if tree, conflicts, err = k.merge(ctx, k.ref(refWork), k.chainRef); err != nil {
		return "", nil, err
	}
	aside := strings.NewReplacer("/", "_")
	secrets := k.secretsAside("~"+aside.Replace(k.ref(refWork)), "~"+aside.Replace(k.chainRef))
	if secrets != nil {
		conflicts = slices.DeleteFunc(conflicts, secrets)
	}
	tree, err = k.freeze(ctx, tree, k.chain, secrets)
	return tree, conflicts, err
}

// update takes the folder from the work in before to the saved work, keeping its
// ignored files, such as installed packages. Git's record of it starts afresh,
// which ends any merge or rebase, and mends whatever else the worker did to it.
func (k *task) update(ctx context.Context, before string) error {
	aside := k.Dir + asideSuffix
	if err := os.Rename(k.Dir, aside); err != nil {
		return err
	}
	if err := k.dropRecord(); err != nil {
		return err
	}
	if err := k.register(ctx); err != nil {
		return err
	}
	// Git registers only an empty folder. The full one takes its .git file and its place.
	link := filepath.Join(aside, ".git")
	if err := removeAll(link); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(k.Dir, ".git"), link); err != nil {
		return err
	}
	if err := os.Remove(k.Dir); err != nil {
		return err
	}
	if err := os.Rename(aside, k.Dir); err != nil {
		return err
	}
	return k.checkOut(ctx, before)
}

func (r *repo) recordedConflicts(ctx context.Context, commit string) ([]string, error) {
	raw, err := r.out(ctx, "cat-file", "commit", commit)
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

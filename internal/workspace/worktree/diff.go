package worktree

import (
	"context"
	"io"

	"oyakata/internal/api"
)

// Diff writes a patch of all that accepting t brings, or brought. With live it
// reads the folder as it is now, without disturbing a worker, and not the saved work.
func (p *Project) Diff(ctx context.Context, t Tree, live bool, w io.Writer) error {
	wt, err := p.readRepaired(ctx, t)
	if err != nil {
		return err
	}
	if !wt.created() && t.Accepted {
		return api.Errorf(api.Conflict, "the changes of %s were accepted, but the repository has since lost the refs that held them, so they cannot be shown", t.Name)
	}
	if !wt.created() {
		return wt.checkKnown()
	}
	work := wt.work()
	if live && wt.inUse() {
		head, visited, err := wt.workerCommits(ctx)
		if err != nil {
			return err
		}
		work, err = wt.currentWork(ctx, head, visited)
		if !wt.inUse() {
			return p.Diff(ctx, t, false, w) // it was being removed, and is saved by now
		}
		if err != nil {
			return err
		}
	}
	before, err := wt.lastSnapshotWithout(ctx, work)
	if err != nil {
		return err
	}
	base, files, err := wt.changeToMerge(ctx, before, work)
	if err != nil {
		return err
	}
	return wt.Stream(ctx, w, "diff-tree", "--patch", "--binary", "--find-renames", "-l1000", "--unified=3", "--abbrev=12",
		"--indent-heuristic", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", base, files, "--")
}

package worktree

import (
	"context"
	"io"
)

// Diff writes a patch of all that accepting t brings, or brought. With live it
// reads the folder as it is now, without disturbing a worker, and not the saved work.
func (p *Project) Diff(ctx context.Context, t Tree, live bool, w io.Writer) error {
	k, err := p.read(ctx, t)
	if err != nil || !k.made() {
		return err
	}
	work := k.work()
	if live && k.inUse() {
		head, _, err := k.workerCommits(ctx)
		if err != nil {
			return err
		}
		work, err = k.current(ctx, head)
		if !k.inUse() {
			return p.Diff(ctx, t, false, w) // it was being removed, and is saved by now
		}
		if err != nil {
			return err
		}
	}
	before, err := k.lastWithout(ctx, work)
	if err != nil {
		return err
	}
	base, files, err := k.brought(ctx, before, work)
	if err != nil {
		return err
	}
	return k.stream(ctx, w, "diff-tree", "--patch", "--binary", "--find-renames", "-l1000", "--unified=3", "--abbrev=12",
		"--indent-heuristic", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", base, files, "--")
}

package worktree

import (
	"context"
	"io"

	"oyakata/internal/api"
)

// Diff writes a patch of all that accepting t brings, or brought. With live it
// reads the folder as it is now, without disturbing a worker, and not the saved work.
func (p *Project) Diff(ctx context.Context, t Tree, live bool, w io.Writer) error {
	k, err := p.readMended(ctx, t)
	if err != nil {
		return err
	}
	if !k.made() && t.Accepted {
		return api.Errorf(api.Conflict, "the changes of %s were accepted, but the repository has since lost the refs that held them, so they cannot be shown", t.Name)
	}
	if !k.made() {
		return k.checkOurs()
	}
	work := k.work()
	if live && k.inUse() {
		head, visited, err := k.workerCommits(ctx)
		if err != nil {
			return err
		}
		work, err = k.current(ctx, head, visited)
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

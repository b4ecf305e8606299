package worktree

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"oyakata/internal/text"
)

const snapshotSubject = "Snapshot for " // + the chain's ref

// snapshot adds what the operator sees now to the chain. The caller closes the index.
func (wt *worktree) snapshot(ctx context.Context) (*index, error) {
	if err := wt.pinChain(); err != nil {
		return nil, err
	}
	idx, err := wt.scanOperator(ctx)
	if err != nil {
		return nil, err
	}
	id, err := wt.commitIfChanged(ctx, snapshotSubject+wt.chainRef, idx.tree, wt.chain)
	if err == nil {
		err = wt.setChain(ctx, id)
	}
	if err != nil {
		idx.close()
		return nil, err
	}
	return idx, nil
}

// merge returns the merged tree, which has markers in it if there are conflicts.
// ours and theirs label the markers, and the files moved aside as PATH~LABEL.
func (r *repo) merge(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	records, err := r.list(ctx, "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	switch {
	case err == nil && len(records) == 1, saidNo(err) && len(records) > 1:
		return records[0], records[1:], nil
	case err == nil:
		err = fmt.Errorf("git merge-tree printed %q", records)
	}
	return "", nil, err
}

// mergeCleanly returns a commit that merges two others, or a *ConflictError. Classified
// paths stay as ours has them.
func (r *repo) mergeCleanly(ctx context.Context, message, ours, theirs, why string) (string, error) {
	theirs, err := r.withoutClassified(ctx, ours, theirs)
	if err != nil {
		return "", err
	}
	tree, conflicts, err := r.merge(ctx, ours, theirs)
	if err != nil {
		return "", err
	}
	for i, name := range conflicts {
		conflicts[i] = strings.TrimSuffix(strings.TrimSuffix(name, "~"+ours), "~"+theirs)
	}
	conflicts = slices.DeleteFunc(conflicts, r.classified)
	if len(conflicts) > 0 {
		return "", &ConflictError{Files: sorted(conflicts), why: why}
	}
	// Git follows a file that ours has renamed to a classified path.
	if tree, err = r.freeze(ctx, tree, ours, r.classifiedOrAside("~"+ours, "~"+theirs)); err != nil {
		return "", err
	}
	return r.commit(ctx, message, tree, ours, theirs)
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// base returns a commit of the files that a snapshot and some work have in
// common. Like git, it merges the merge bases if there are several.
func (r *repo) base(ctx context.Context, snapshot, work string) (string, error) {
	out, err := r.Output(ctx, "merge-base", "--all", snapshot, work)
	if err != nil {
		return "", fmt.Errorf("find where the work began in %s: %w", r.chainRef, err)
	}
	bases := strings.Split(out, "\n")
	slices.Reverse(bases)
	base := bases[0]
	for _, next := range bases[1:] {
		tree, _, err := r.merge(ctx, base, next)
		if err != nil {
			return "", err
		}
		if base, err = r.commit(ctx, "Merge the starting points", tree, base, next); err != nil {
			return "", err
		}
	}
	return base, nil
}

// changeToMerge returns the two ends of the change that merging work into a snapshot brings: their base,
// and the work's files with the classified ones as the base has them.
func (r *repo) changeToMerge(ctx context.Context, snapshot, work string) (base, files string, err error) {
	if base, err = r.base(ctx, snapshot, work); err != nil {
		return "", "", err
	}
	files, err = r.freeze(ctx, work, base, r.classifiedPaths())
	return base, files, err
}

// merged reports whether the operator's files have all of the saved work.
func (wt *worktree) merged(ctx context.Context) (bool, error) {
	if !wt.created() {
		return true, nil
	}
	base, files, err := wt.changeToMerge(ctx, wt.chain, wt.work())
	if err != nil {
		return false, err
	}
	return wt.sameFiles(ctx, base, files)
}

// lastSnapshotWithout returns the newest snapshot that does not descend from work.
func (wt *worktree) lastSnapshotWithout(ctx context.Context, work string) (string, error) {
	out, err := wt.Output(ctx, "rev-list", "--ancestry-path", "--parents", work+".."+wt.chain, "--")
	if err != nil {
		return "", err
	}
	firstParent := map[string]string{}
	for line := range strings.Lines(out) {
		if ids := strings.Fields(line); len(ids) > 1 {
			firstParent[ids[0]] = ids[1]
		}
	}
	id := wt.chain
	for firstParent[id] != "" {
		id = firstParent[id]
	}
	return id, nil
}

// These match what Refresh leaves in any task's files. It labels the two sides of a conflict with their refs.
var (
	markerLine   = `^(<{7,} ` + refRoot + `[^ /]+/` + refWork + `|>{7,} ` + refRoot + `operator-[0-9a-f]{8})`
	marker       = text.Regexp(`(?m)` + markerLine)
	markedRegion = text.Regexp(`(?ms)^<{7,} ` + refRoot + `.*?^>{7,} ` + refRoot)
	movedAside   = text.Regexp(`~refs_oyakata_([^/]+_` + refWork + `|operator-[0-9a-f]{8})$`)
)

// unresolved lists the files in which the change from one commit to another
// brings what Refresh left for a worker to resolve.
func (r *repo) unresolved(ctx context.Context, from, to string) ([]string, error) {
	var files []string
	added, err := r.changes(ctx, "--diff-filter=A", from, to)
	if err != nil {
		return nil, err
	}
	for _, c := range added {
		if movedAside().MatchString(c.path) {
			files = append(files, c.path)
		}
	}
	// -G also finds the files from which markers were removed.
	touched, err := r.changes(ctx, "--text", "--diff-filter=d", "-G"+markerLine, from, to)
	if err != nil {
		return nil, err
	}
	for _, c := range touched {
		content, err := r.Output(ctx, "cat-file", "blob", c.newID)
		if err != nil {
			return nil, err
		}
		if marker().MatchString(content) {
			files = append(files, c.path)
		}
	}
	return sorted(files), nil
}

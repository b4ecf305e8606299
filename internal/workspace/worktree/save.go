package worktree

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Saved is what one attempt left.
type Saved struct {
	Ref     string // a commit whose difference from its parent is what accept would bring
	Changed bool   // whether accept would bring anything, including dependencies' unaccepted work
}

// Save puts whatever the worker left under a ref. A second call for an attempt
// returns the first's result. A tree that was never made gives the zero Saved.
func (p *Project) Save(ctx context.Context, t Tree, attempt int) (saved Saved, err error) {
	err = p.modify(ctx, t, func(wt *worktree) error {
		if !wt.created() {
			return wt.checkKnown()
		}
		name := refAttempt + strconv.Itoa(attempt)
		if wt.refs[name] == "" {
			if err := wt.saveAttempt(ctx, name); err != nil {
				return err
			}
		}
		same, err := wt.sameFiles(ctx, wt.refs[name]+"^", wt.refs[name])
		if err == nil {
			saved = Saved{Ref: wt.ref(name), Changed: !same}
		}
		return err
	})
	return saved, err
}

// Resave brings the saved work up to date with the folder, where the operator may
// have fixed something by hand.
func (p *Project) Resave(ctx context.Context, t Tree) error {
	return p.modify(ctx, t, func(wt *worktree) error { return wt.saveFolder(ctx) })
}

func (wt *worktree) saveAttempt(ctx context.Context, name string) error {
	if err := wt.saveFolder(ctx); err != nil {
		return err
	}
	base, files, err := wt.changeToMerge(ctx, wt.chain, wt.work())
	if err != nil {
		return err
	}
	if err := wt.writeListings(ctx, base, files); err != nil {
		return err
	}
	id, err := wt.commit(ctx, "Work of "+wt.Name+", "+name, files, base)
	if err != nil {
		return err
	}
	return wt.setRefs(ctx, map[string]string{name: id})
}

// saveFolder brings the refs up to date with the worktree, or with what remains of it.
func (wt *worktree) saveFolder(ctx context.Context) error {
	if !wt.created() || wt.isRewriting() {
		return nil
	}
	head, visited, err := wt.workerCommits(ctx)
	if err != nil {
		return err
	}
	work, err := wt.currentWork(ctx, head, visited)
	if err != nil {
		return err
	}
	refs, err := wt.abandonedCommits(ctx, head, visited)
	if err != nil {
		return err
	}
	refs[refWork] = work
	if err := wt.setRefs(ctx, refs); err != nil {
		return err
	}
	// This ref moves last, because currentWork takes a HEAD that differs from it for unsaved work.
	return wt.setRefs(ctx, map[string]string{refHead: head})
}

// workerCommits returns the worktree's HEAD and where that has been. If the worker
// broke those, its files are still worth saving, so only cancellation is an error.
func (wt *worktree) workerCommits(ctx context.Context) (head string, visited []string, err error) {
	if record := wt.adminDir(); record != "" {
		worker := wt.withEnv("GIT_DIR=" + record)
		head, _ = worker.head(ctx)
		log, _ := worker.Output(ctx, "rev-list", "--walk-reflogs", "HEAD", "--")
		visited = strings.Fields(log)
	}
	if head == "" {
		head = wt.refs[refHead]
	}
	return head, visited, ctx.Err()
}

// currentWork returns the task's work as it is now, moving no ref.
func (wt *worktree) currentWork(ctx context.Context, head string, visited []string) (string, error) {
	var files string
	var err error
	switch {
	case wt.inUse():
		files, err = wt.scanFolder(ctx, false)
	case head != wt.refs[refHead]:
		files = head // the folder is gone, but it had new commits
	default:
		return wt.work(), nil
	}
	if err != nil {
		return "", err
	}
	return wt.workFrom(ctx, files, head, visited)
}

// workFrom returns the task's work, given the worker's files.
func (wt *worktree) workFrom(ctx context.Context, files, head string, visited []string) (string, error) {
	files, err := wt.keepUncommitted(ctx, files, head, visited)
	if err != nil {
		return "", err
	}
	frozen, err := wt.frozen()
	if err != nil {
		return "", err
	}
	if files, err = wt.freeze(ctx, files, wt.work(), frozen); err != nil {
		return "", err
	}
	return wt.commitIfChanged(ctx, "Work of "+wt.Name, files, wt.work())
}

// abandonedCommits returns a ref for each line of commits that the worker made and moved away from.
func (wt *worktree) abandonedCommits(ctx context.Context, head string, visited []string) (map[string]string, error) {
	refs := map[string]string{}
	revs := slices.DeleteFunc(append(visited, wt.refs[refHead]), func(id string) bool {
		return id == head || id == wt.refs[refStart]
	})
	if len(revs) == 0 {
		return refs, nil
	}
	revs = append(revs, "^"+head, "^"+wt.refs[refStart])
	for name, id := range wt.refs {
		if strings.HasPrefix(name, refLeft) {
			revs = append(revs, "^"+id)
		}
	}
	out, err := wt.withStdin(strings.Join(revs, "\n")+"\n").Output(ctx, "rev-list", "--topo-order", "--parents", "--stdin")
	reached := map[string]bool{}
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		if !reached[ids[0]] {
			refs[refLeft+ids[0]] = ids[0]
		}
		for _, parent := range ids[1:] {
			reached[parent] = true
		}
	}
	return refs, err
}

// saveSubmodules keeps the files in the worktree's submodules, which are no part
// of the task's work, unless all are as the submodules' own commits have them.
func (wt *worktree) saveSubmodules(ctx context.Context) error {
	if !wt.inUse() {
		return nil
	}
	entries, err := wt.submodules(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(entry string) bool { return wt.submoduleChanged(ctx, entry) }) {
		return nil
	}
	files, err := wt.scanFolder(ctx, true)
	if err != nil {
		return err
	}
	id, err := wt.commit(ctx, "Files of "+wt.Name+", with those in submodules", files, wt.work(), wt.refs[refSubmodules])
	if err != nil {
		return err
	}
	return wt.setRefs(ctx, map[string]string{refSubmodules: id})
}

// submoduleChanged reports whether a submodule differs from its commit, or cannot be compared with it.
// entry is "MODE commit ID\tPATH".
func (wt *worktree) submoduleChanged(ctx context.Context, entry string) bool {
	head, path, _ := strings.Cut(entry, "\t")
	dir := filepath.Join(wt.Dir, path)
	if !hasEntries(dir) {
		return isFile(wt.Dir, path)
	}
	idx, err := wt.newIndex(dir)
	if err != nil {
		return true
	}
	defer idx.close()
	// Only objects are read from the submodule; its configuration is the worker's.
	objects, err := wt.withEnv("GIT_DIR="+filepath.Join(dir, ".git")).Output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return true
	}
	idx.git = idx.withEnv("GIT_OBJECT_DIRECTORY=" + objects)
	commit := strings.Fields(head)[2]
	if idx.run(ctx, "read-tree", commit) != nil {
		return true
	}
	idx.classified = func(name string) bool { return wt.classified(path + "/" + name) }
	if _, err := idx.clearFlags(ctx); err != nil {
		return true
	}
	if nested, err := idx.addAll(ctx); err != nil || len(nested) > 0 || idx.write(ctx) != nil {
		return true
	}
	changes, err := idx.changes(ctx, commit, idx.tree)
	return err != nil || slices.ContainsFunc(changes, func(c change) bool { return !idx.classified(c.path) })
}

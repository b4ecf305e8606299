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
	Changed bool   // that is not nothing; dependencies' unaccepted work counts
}

// Save puts whatever the worker left under a ref. A second call for an attempt
// returns the first's result. A tree that was never made gives the zero Saved.
func (p *Project) Save(ctx context.Context, t Tree, attempt int) (saved Saved, err error) {
	err = p.change(ctx, t, func(k *task) error {
		if !k.made() {
			return k.checkOurs()
		}
		name := refAttempt + strconv.Itoa(attempt)
		if k.refs[name] == "" {
			if err := k.saveAttempt(ctx, name); err != nil {
				return err
			}
		}
		same, err := k.sameFiles(ctx, k.refs[name]+"^", k.refs[name])
		if err == nil {
			saved = Saved{Ref: k.ref(name), Changed: !same}
		}
		return err
	})
	return saved, err
}

// Resave brings the saved work up to date with the folder, where the operator may
// have mended something by hand.
func (p *Project) Resave(ctx context.Context, t Tree) error {
	return p.change(ctx, t, func(k *task) error { return k.rescue(ctx) })
}

func (k *task) saveAttempt(ctx context.Context, name string) error {
	if err := k.rescue(ctx); err != nil {
		return err
	}
	base, files, err := k.brought(ctx, k.chain, k.work())
	if err != nil {
		return err
	}
	if err := k.writeListings(ctx, base, files); err != nil {
		return err
	}
	id, err := k.commit(ctx, "Work of "+k.Name+", "+name, files, base)
	if err != nil {
		return err
	}
	return k.set(ctx, map[string]string{name: id})
}

// rescue brings the refs up to date with the worktree, or with what remains of it.
func (k *task) rescue(ctx context.Context) error {
	if !k.made() || k.midRewrite() {
		return nil
	}
	head, visited, err := k.workerCommits(ctx)
	if err != nil {
		return err
	}
	work, err := k.current(ctx, head, visited)
	if err != nil {
		return err
	}
	refs, err := k.strays(ctx, head, visited)
	if err != nil {
		return err
	}
	refs[refWork] = work
	if err := k.set(ctx, refs); err != nil {
		return err
	}
	// Last, because current goes by whether this has moved.
	return k.set(ctx, map[string]string{refHead: head})
}

// workerCommits returns the worktree's HEAD and where that has been. If the worker
// broke those, its files are still worth saving, so only cancellation is an error.
func (k *task) workerCommits(ctx context.Context) (head string, visited []string, err error) {
	if record := k.record(); record != "" {
		worker := k.with("GIT_DIR=" + record)
		head, _ = worker.head(ctx)
		log, _ := worker.out(ctx, "rev-list", "--walk-reflogs", "HEAD", "--")
		visited = strings.Fields(log)
	}
	if head == "" {
		head = k.refs[refHead]
	}
	return head, visited, ctx.Err()
}

// current returns the task's work as it is now, moving no ref.
func (k *task) current(ctx context.Context, head string, visited []string) (string, error) {
	var files string
	var err error
	switch {
	case k.inUse():
		files, err = k.scanFolder(ctx, false)
	case head != k.refs[refHead]:
		files = head // the folder is gone, but it had new commits
	default:
		return k.work(), nil
	}
	if err != nil {
		return "", err
	}
	return k.workFrom(ctx, files, head, visited)
}

// workFrom returns the task's work, given the worker's files.
func (k *task) workFrom(ctx context.Context, files, head string, visited []string) (string, error) {
	files, err := k.keepUncommitted(ctx, files, head, visited)
	if err != nil {
		return "", err
	}
	frozen, err := k.frozen()
	if err != nil {
		return "", err
	}
	if files, err = k.freeze(ctx, files, k.work(), frozen); err != nil {
		return "", err
	}
	return k.commitIfChanged(ctx, "Work of "+k.Name, files, k.work())
}

// strays returns a ref for each line of commits that the worker made and moved away from.
func (k *task) strays(ctx context.Context, head string, visited []string) (map[string]string, error) {
	refs := map[string]string{}
	revs := slices.DeleteFunc(append(visited, k.refs[refHead]), func(id string) bool {
		return id == head || id == k.refs[refStart]
	})
	if len(revs) == 0 {
		return refs, nil
	}
	revs = append(revs, "^"+head, "^"+k.refs[refStart])
	for name, id := range k.refs {
		if strings.HasPrefix(name, refLeft) {
			revs = append(revs, "^"+id)
		}
	}
	out, err := k.reading(strings.Join(revs, "\n")+"\n").out(ctx, "rev-list", "--topo-order", "--parents", "--stdin")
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
func (k *task) saveSubmodules(ctx context.Context) error {
	if !k.inUse() {
		return nil
	}
	entries, err := k.submodules(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(entries, func(entry string) bool { return k.submoduleChanged(ctx, entry) }) {
		return nil
	}
	files, err := k.scanFolder(ctx, true)
	if err != nil {
		return err
	}
	id, err := k.commit(ctx, "Files of "+k.Name+", with those in submodules", files, k.work(), k.refs[refSubmodules])
	if err != nil {
		return err
	}
	return k.set(ctx, map[string]string{refSubmodules: id})
}

// submoduleChanged says yes when in doubt. entry is "MODE commit ID\tPATH".
func (k *task) submoduleChanged(ctx context.Context, entry string) bool {
	head, path, _ := strings.Cut(entry, "\t")
	dir := filepath.Join(k.Dir, path)
	if !hasEntries(dir) {
		return isFile(k.Dir, path)
	}
	x, err := k.newIndex(dir)
	if err != nil {
		return true
	}
	defer x.close()
	// Only objects are read from the submodule; its configuration is the worker's.
	objects, err := k.with("GIT_DIR="+filepath.Join(dir, ".git")).out(ctx, "rev-parse", "--path-format=absolute", "--git-path", "objects")
	if err != nil {
		return true
	}
	x.git = x.with("GIT_OBJECT_DIRECTORY=" + objects)
	commit := strings.Fields(head)[2]
	if x.run(ctx, "read-tree", commit) != nil {
		return true
	}
	x.classified = func(name string) bool { return k.classified(path + "/" + name) }
	if _, err := x.reveal(ctx); err != nil {
		return true
	}
	if nested, err := x.addAll(ctx); err != nil || len(nested) > 0 || x.write(ctx) != nil {
		return true
	}
	changes, err := x.changes(ctx, commit, x.tree)
	return err != nil || slices.ContainsFunc(changes, func(c change) bool { return !x.classified(c.path) })
}

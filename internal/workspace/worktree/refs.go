package worktree

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const refRoot = "refs/oyakata/"

// A task's refs, under refRoot and its name.
const (
	refWork       = "work"       // the latest saved files, in the private history; exists once the tree is made
	refStart      = "start"      // the HEAD that the worker was given
	refHead       = "head"       // the HEAD that it left
	refLeft       = "left/"      // + id: other commits that would be lost with the worktree
	refAttempt    = "attempt-"   // + number: one commit, holding all that accept would have brought
	refRefresh    = "refresh-"   // + number: the merge made before that attempt
	refSubmodules = "submodules" // the folder with its submodules as plain files
)

// worktree is one Tree with its refs, as one operation finds it.
type worktree struct {
	*repo
	Tree
	refs  map[string]string // by the names above
	chain string            // the newest snapshot, or ""
}

// openTree reads t's refs.
func (r *repo) openTree(ctx context.Context, t Tree) (*worktree, error) {
	if err := t.check(r.root()); err != nil {
		return nil, err
	}
	t.Dir = filepath.Clean(t.Dir)
	wt := &worktree{repo: r, Tree: t, refs: map[string]string{}}
	out, err := r.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", r.chainRef, wt.ref(""))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, ok := strings.CutPrefix(ref, wt.ref("")); ok {
			wt.refs[name] = id
		} else {
			wt.chain = id
		}
	}
	if wt.created() && wt.chain == "" && !isFile(r.project.scratch, filepath.Base(r.project.chainFile())) {
		// The project may have moved before its chain was pinned. The first snapshot names the chain.
		subject, err := r.Output(ctx, "rev-list", "--first-parent", "--max-parents=0", "--no-commit-header", "--format=%s", wt.work(), "--")
		if err != nil {
			return nil, err
		}
		if ref, ok := strings.CutPrefix(subject, snapshotSubject); ok && ref != r.chainRef {
			r.chainRef = ref
			return r.openTree(ctx, t)
		}
	}
	return wt, nil
}

func (wt *worktree) ref(name string) string { return refRoot + wt.Name + "/" + name }

func (wt *worktree) work() string { return wt.refs[refWork] }

// created reports whether the worktree has ever been made. Its folder may since have been removed.
func (wt *worktree) created() bool { return wt.work() != "" }

// setRefs moves the task's refs to these commits, and deletes those given "".
func (wt *worktree) setRefs(ctx context.Context, ids map[string]string) error {
	full := map[string]string{}
	for name, id := range ids {
		if wt.refs[name] != id {
			full[wt.ref(name)] = id
		}
	}
	if err := wt.updateRefs(ctx, full); err != nil {
		return err
	}
	maps.Copy(wt.refs, ids)
	return nil
}

func (wt *worktree) setChain(ctx context.Context, id string) error {
	if id == wt.chain {
		return nil
	}
	if err := wt.updateRefs(ctx, map[string]string{wt.chainRef: id}); err != nil {
		return err
	}
	wt.chain = id
	return nil
}

// updateRefs moves refs, and deletes those given "". It goes in order of name, which puts refWork last.
// The others mean nothing until that has moved, so git can be killed part of the way.
func (r *repo) updateRefs(ctx context.Context, ids map[string]string) error {
	if len(ids) == 0 {
		return nil
	}
	script := []string{"start"}
	for _, ref := range slices.Sorted(maps.Keys(ids)) {
		// No one else writes these refs, so a lock can only be a killed git's.
		_ = os.Remove(filepath.Join(r.common, ref+".lock"))
		if ids[ref] == "" {
			script = append(script, "delete "+ref)
		} else {
			script = append(script, "update "+ref+" "+ids[ref])
		}
	}
	return r.withStdin(strings.Join(script, "\n")+"\ncommit\n").run(ctx, "update-ref", "--stdin")
}

// forget deletes the task's refs, and the chain if no other task descends from it.
func (wt *worktree) forget(ctx context.Context) error {
	gone := map[string]string{}
	for name := range wt.refs {
		gone[name] = ""
	}
	if err := wt.setRefs(ctx, gone); err != nil {
		return err
	}
	if err := wt.setAbsent(nil); err != nil || wt.chain == "" {
		return err
	}
	first, err := wt.Output(ctx, "rev-list", "--first-parent", "--max-parents=0", wt.chain, "--")
	if err != nil {
		return err
	}
	users, err := wt.Output(ctx, "for-each-ref", "--count=1", "--contains", first, refRoot+"*/"+refWork)
	if err != nil || users != "" {
		return err
	}
	return wt.setChain(ctx, "")
}

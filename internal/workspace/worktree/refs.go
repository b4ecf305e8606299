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

// task is one Tree with its refs, as one operation finds it.
type task struct {
	*repo
	Tree
	refs  map[string]string // by the names above
	chain string            // the newest snapshot, or ""
}

func (r *repo) task(ctx context.Context, t Tree) (*task, error) {
	if err := t.check(r.root()); err != nil {
		return nil, err
	}
	t.Dir = filepath.Clean(t.Dir)
	k := &task{repo: r, Tree: t, refs: map[string]string{}}
	out, err := r.out(ctx, "for-each-ref", "--format=%(objectname) %(refname)", r.chainRef, k.ref(""))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, ok := strings.CutPrefix(ref, k.ref("")); ok {
			k.refs[name] = id
		} else {
			k.chain = id
		}
	}
	if k.made() && k.chain == "" && !isFile(r.project.scratch, filepath.Base(r.project.chainFile())) {
		// The project may have moved before its chain was pinned. The first snapshot names the chain.
		subject, err := r.out(ctx, "rev-list", "--first-parent", "--max-parents=0", "--no-commit-header", "--format=%s", k.work(), "--")
		if err != nil {
			return nil, err
		}
		if ref, ok := strings.CutPrefix(subject, snapshotSubject); ok && ref != r.chainRef {
			r.chainRef = ref
			return r.task(ctx, t)
		}
	}
	return k, nil
}

func (k *task) ref(name string) string { return refRoot + k.Name + "/" + name }

func (k *task) work() string { return k.refs[refWork] }

func (k *task) made() bool { return k.work() != "" }

// set moves the task's refs to these commits, and deletes those given "".
func (k *task) set(ctx context.Context, ids map[string]string) error {
	full := map[string]string{}
	for name, id := range ids {
		if k.refs[name] != id {
			full[k.ref(name)] = id
		}
	}
	if err := k.updateRefs(ctx, full); err != nil {
		return err
	}
	maps.Copy(k.refs, ids)
	return nil
}

func (k *task) setChain(ctx context.Context, id string) error {
	if id == k.chain {
		return nil
	}
	if err := k.updateRefs(ctx, map[string]string{k.chainRef: id}); err != nil {
		return err
	}
	k.chain = id
	return nil
}

// updateRefs goes in order of name, so if git itself is killed part of the way,
// refWork, on which the others' meaning depends, has not moved.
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
	return r.reading(strings.Join(script, "\n")+"\ncommit\n").run(ctx, "update-ref", "--stdin")
}

// forget deletes the task's refs, and the chain if no other task descends from it.
func (k *task) forget(ctx context.Context) error {
	gone := map[string]string{}
	for name := range k.refs {
		gone[name] = ""
	}
	if err := k.set(ctx, gone); err != nil {
		return err
	}
	if err := k.setAbsent(nil); err != nil || k.chain == "" {
		return err
	}
	first, err := k.out(ctx, "rev-list", "--first-parent", "--max-parents=0", k.chain, "--")
	if err != nil {
		return err
	}
	users, err := k.out(ctx, "for-each-ref", "--count=1", "--contains", first, refRoot+"*/"+refWork)
	if err != nil || users != "" {
		return err
	}
	return k.setChain(ctx, "")
}

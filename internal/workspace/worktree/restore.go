package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
)

// A task's refs live in a repository that the operator may delete, clone again or prune. So the scratch
// folder keeps two listings of names and object ids for each task whose work is not merged yet. With
// those and the worktree's files, the refs can be made again in any repository.
const (
	listingBase = "base" // the operator's files that the work began from
	listingWork = "work" // the saved work, which may have files that git ignores
)

func (p *Project) listings(t Tree) string { return filepath.Join(p.scratch, "listings", t.Name) }

func (k *task) hasListings() bool { return isFile(k.project.listings(k.Tree), listingBase) }

func (k *task) writeListings(ctx context.Context, base, work string) error {
	if err := os.MkdirAll(k.project.listings(k.Tree), 0o700); err != nil {
		return err
	}
	for _, listing := range []struct{ name, commit string }{{listingWork, work}, {listingBase, base}} {
		records, err := k.out(ctx, "ls-tree", "-r", "-z", listing.commit)
		if err != nil {
			return err
		}
		if err := atomicfile.Write(filepath.Join(k.project.listings(k.Tree), listing.name), []byte(records), atomicfile.Synced); err != nil {
			return err
		}
	}
	return nil
}

// readListing returns a listing as a tree, whose files the repository may lack.
func (k *task) readListing(ctx context.Context, name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(k.project.listings(k.Tree), name))
	if err != nil {
		return "", err
	}
	entries := slices.DeleteFunc(strings.Split(string(data), "\x00"), func(entry string) bool {
		_, path, _ := strings.Cut(entry, "\t")
		return path == "" || k.classified(path)
	})
	x, err := k.newIndex(k.top)
	if err != nil {
		return "", err
	}
	defer x.close()
	if err := x.put(ctx, entries); err != nil {
		return "", err
	}
	return x.out(ctx, "write-tree", "--missing-ok")
}

// lostRefs reports whether the task has work that the repository's refs no longer describe.
func (k *task) lostRefs(ctx context.Context) (bool, error) {
	if !k.made() {
		return k.SavedRef != "" || k.hasListings(), nil
	}
	if k.chain == "" || k.refs[refStart] == "" || k.refs[refHead] == "" || !k.inUse() && k.lacksSavedRef() {
		return true, nil
	}
	related, err := k.ask(ctx, "merge-base", k.chain, k.work())
	return !related, err
}

func (k *task) savedName() string { return strings.TrimPrefix(k.SavedRef, k.ref("")) }

func (k *task) lacksSavedRef() bool { return k.SavedRef != "" && k.refs[k.savedName()] == "" }

// errWorkGone means that neither the repository nor the worktree has a task's work.
var errWorkGone = errors.New("its work is gone: retry the task")

// mend makes the task usable again after the project was moved or its repository replaced.
func (k *task) mend(ctx context.Context) error {
	if k.made() {
		if err := k.pinChain(); err != nil {
			return err
		}
	}
	lost, err := k.lostRefs(ctx)
	if err != nil {
		return err
	}
	if !lost {
		return k.relink(ctx)
	}
	const happened = "the repository has lost the refs of %s, as happens when it is cloned again or they are deleted"
	where := k.Dir
	if !k.inUse() {
		if !k.made() {
			return fmt.Errorf("%w, so %w", api.Errorf(api.Conflict, happened+", and its worktree is deleted too", k.Name), errWorkGone)
		}
		where = k.ref(refWork)
	}
	if !k.hasListings() || !k.inUse() && k.lacksSavedRef() {
		return api.Errorf(api.Conflict, happened+", so its work cannot be merged: copy its files from %s, or retry the task", k.Name, where)
	}
	err = k.restore(ctx)
	if err != nil && ctx.Err() == nil {
		return api.Errorf(api.Conflict, happened+". Its files are still in %s, but cannot be merged yet: %v", k.Name, where, err)
	}
	return err
}

// restore makes the task's refs again. It changes none of the worktree's files, so a worker may be running.
func (k *task) restore(ctx context.Context) error {
	if err := k.ready(ctx); err != nil {
		return err
	}
	// The snapshot and the scan come first, because they store most of the files that the base names.
	x, err := k.snapshot(ctx)
	if err != nil {
		return err
	}
	x.close()
	draft := &task{repo: k.repo, Tree: k.Tree, refs: map[string]string{}, chain: k.chain}
	files := k.work()
	if k.inUse() {
		if draft.refs[refWork], err = k.readListing(ctx, listingWork); err != nil {
			return err
		}
		if files, err = draft.scanFolder(ctx, false); err != nil {
			return err
		}
	}
	baseFiles, startFiles, err := k.restoreBase(ctx, files)
	if err != nil {
		return err
	}
	// The base joins the chain as one more snapshot, followed by the present one again.
	base, err := k.commit(ctx, "Files that "+k.Name+" began from", baseFiles, k.chain)
	if err != nil {
		return err
	}
	if draft.chain, err = k.commit(ctx, snapshotSubject+k.chainRef, k.chain, base); err != nil {
		return err
	}
	if err := k.setChain(ctx, draft.chain); err != nil {
		return err
	}
	if draft.refs, err = draft.startAt(ctx, startFiles); err != nil {
		return err
	}
	draft.refs[refWork] = base
	head, visited, err := draft.workerCommits(ctx)
	if err != nil {
		return err
	}
	work, err := draft.workFrom(ctx, files, head, visited)
	if err != nil {
		return err
	}
	draft.refs[refWork] = work
	if k.lacksSavedRef() {
		if draft.refs[k.savedName()], err = k.commit(ctx, "Work of "+k.Name, work, base); err != nil {
			return err
		}
	}
	if err := k.set(ctx, draft.refs); err != nil {
		return err
	}
	return k.relink(ctx)
}

// restoreBase returns the files that the work began from, and those for the worker's start commit.
// Where the worker changed a file whose first version is lost, the base has none of its content, so
// that the merge is a conflict unless both sides agree.
func (k *task) restoreBase(ctx context.Context, files string) (base, start string, err error) {
	listed, err := k.readListing(ctx, listingBase)
	if err != nil {
		return "", "", err
	}
	changes, err := k.changes(ctx, listed, files)
	if err != nil {
		return "", "", err
	}
	empty, err := k.out(ctx, "hash-object", "-w", "--stdin")
	if err != nil {
		return "", "", err
	}
	var entries []string
	lost := map[string]bool{}
	for _, c := range changes {
		if c.oldMode == modeNone || c.oldMode == modeSubmodule || k.run(ctx, "cat-file", "-e", c.oldID) == nil {
			continue
		}
		lost[c.path] = true
		if c.newMode == modeNone {
			entries = append(entries, version{c.oldMode, empty}.entry(c.path))
		} else {
			entries = append(entries, removal(empty, c.path))
		}
	}
	if base, err = k.amend(ctx, listed, entries); err != nil {
		return "", "", err
	}
	if base, err = k.freeze(ctx, base, k.chain, k.secrets()); err != nil {
		return "", "", err
	}
	start, err = k.freeze(ctx, base, "HEAD", func(path string) bool { return lost[path] })
	return base, start, err
}

// relink makes git work in the worktree again, after the project has moved or git's record of the
// worktree was lost. It touches no other worktree, which `git worktree repair` would: a copy of a
// project has records of the original's.
func (k *task) relink(ctx context.Context) error {
	link := filepath.Join(k.Dir, ".git")
	if !k.made() || !k.inUse() || !isFile(k.Dir, ".git") {
		return nil
	}
	record := k.record()
	if record == "" {
		var err error
		if record, err = k.makeRecord(ctx); err != nil {
			return err
		}
	}
	want := "gitdir: " + record + "\n"
	if got, _ := os.ReadFile(link); string(got) == want {
		return nil
	}
	// The file is written beside the worktree, so that a crash leaves nothing among the worker's files.
	if err := atomicfile.Write(k.Dir+".git", []byte(want), atomicfile.Synced); err != nil {
		return err
	}
	return os.Rename(k.Dir+".git", link)
}

// makeRecord registers a worktree that has files already, with those files staged.
func (k *task) makeRecord(ctx context.Context) (string, error) {
	files, err := k.scanFolder(ctx, false)
	if err != nil {
		return "", err
	}
	// Git registers only an empty folder, so one is registered and its record is pointed at ours.
	empty := &task{repo: k.repo, Tree: Tree{Name: k.Name, Dir: k.Dir + "-" + k.Name}, refs: k.refs}
	if err := empty.demolish(); err != nil {
		return "", err
	}
	if err := empty.register(ctx); err != nil {
		return "", err
	}
	record := empty.record()
	if record == "" {
		return "", errors.New("git has no record of the worktree " + empty.Dir)
	}
	if err := empty.ownIndex().run(ctx, "read-tree", files); err != nil {
		return "", err
	}
	if err := removeAll(empty.Dir); err != nil {
		return "", err
	}
	return record, atomicfile.Write(filepath.Join(record, "gitdir"), []byte(filepath.Join(resolve(k.Dir), ".git")+"\n"), atomicfile.Synced)
}

func (p *Project) chainFile() string { return filepath.Join(p.scratch, "chain") }

// pinChain records the name of the chain's ref, which comes from the project's path, so that it
// stays the same when the project moves.
func (k *task) pinChain() error {
	if _, err := os.Stat(k.project.chainFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(k.project.scratch, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(k.project.chainFile(), []byte(k.chainRef), atomicfile.Synced)
}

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

func (wt *worktree) hasListings() bool { return isFile(wt.project.listings(wt.Tree), listingBase) }

func (wt *worktree) writeListings(ctx context.Context, base, work string) error {
	if err := os.MkdirAll(wt.project.listings(wt.Tree), 0o700); err != nil {
		return err
	}
	for _, listing := range []struct{ name, commit string }{{listingWork, work}, {listingBase, base}} {
		records, err := wt.Output(ctx, "ls-tree", "-r", "-z", listing.commit)
		if err != nil {
			return err
		}
		if err := atomicfile.Write(filepath.Join(wt.project.listings(wt.Tree), listing.name), []byte(records), atomicfile.Synced); err != nil {
			return err
		}
	}
	return nil
}

// readListing returns a listing as a tree, whose files the repository may lack.
func (wt *worktree) readListing(ctx context.Context, name string) (string, error) {
	data, err := os.ReadFile(filepath.Join(wt.project.listings(wt.Tree), name))
	if err != nil {
		return "", err
	}
	entries := slices.DeleteFunc(strings.Split(string(data), "\x00"), func(entry string) bool {
		_, path, _ := strings.Cut(entry, "\t")
		return path == "" || wt.classified(path)
	})
	idx, err := wt.newIndex(wt.top)
	if err != nil {
		return "", err
	}
	defer idx.close()
	if err := idx.put(ctx, entries); err != nil {
		return "", err
	}
	return idx.Output(ctx, "write-tree", "--missing-ok")
}

// lostRefs reports whether the task has work that the repository's refs no longer describe.
func (wt *worktree) lostRefs(ctx context.Context) (bool, error) {
	if !wt.created() {
		return wt.SavedRef != "" || wt.hasListings(), nil
	}
	if wt.chain == "" || wt.refs[refStart] == "" || wt.refs[refHead] == "" || !wt.inUse() && wt.lacksSavedRef() {
		return true, nil
	}
	related, err := wt.ask(ctx, "merge-base", wt.chain, wt.work())
	return !related, err
}

func (wt *worktree) savedName() string { return strings.TrimPrefix(wt.SavedRef, wt.ref("")) }

func (wt *worktree) lacksSavedRef() bool { return wt.SavedRef != "" && wt.refs[wt.savedName()] == "" }

// errWorkGone means that neither the repository nor the worktree has a task's work.
var errWorkGone = errors.New("its work is gone: retry the task")

// repair makes the task usable again after the project was moved or its repository replaced.
func (wt *worktree) repair(ctx context.Context) error {
	if wt.created() {
		if err := wt.pinChain(); err != nil {
			return err
		}
	}
	lost, err := wt.lostRefs(ctx)
	if err != nil {
		return err
	}
	if !lost {
		return wt.relink(ctx)
	}
	const happened = "the repository has lost the refs of %s, as happens when it is cloned again or they are deleted"
	where := wt.Dir
	if !wt.inUse() {
		if !wt.created() {
			return fmt.Errorf("%w, so %w", api.Errorf(api.Conflict, happened+", and its worktree is deleted too", wt.Name), errWorkGone)
		}
		where = wt.ref(refWork)
	}
	if !wt.hasListings() || !wt.inUse() && wt.lacksSavedRef() {
		return api.Errorf(api.Conflict, happened+", so its work cannot be merged: copy its files from %s, or retry the task", wt.Name, where)
	}
	err = wt.restore(ctx)
	if err != nil && ctx.Err() == nil {
		return api.Errorf(api.Conflict, happened+". Its files are still in %s, but cannot be merged yet: %v", wt.Name, where, err)
	}
	return err
}

// restore makes the task's refs again. It changes none of the worktree's files, so a worker may be running.
func (wt *worktree) restore(ctx context.Context) error {
	if err := wt.ready(ctx); err != nil {
		return err
	}
	// The snapshot and the scan come first, because they store most of the files that the base names.
	idx, err := wt.snapshot(ctx)
	if err != nil {
		return err
	}
	idx.close()
	draft := &worktree{repo: wt.repo, Tree: wt.Tree, refs: map[string]string{}, chain: wt.chain}
	files := wt.work()
	if wt.inUse() {
		if draft.refs[refWork], err = wt.readListing(ctx, listingWork); err != nil {
			return err
		}
		if files, err = draft.scanFolder(ctx, false); err != nil {
			return err
		}
	}
	baseFiles, startFiles, err := wt.restoreBase(ctx, files)
	if err != nil {
		return err
	}
	// The base joins the chain as one more snapshot, followed by the present one again.
	base, err := wt.commit(ctx, "Files that "+wt.Name+" began from", baseFiles, wt.chain)
	if err != nil {
		return err
	}
	if draft.chain, err = wt.commit(ctx, snapshotSubject+wt.chainRef, wt.chain, base); err != nil {
		return err
	}
	if err := wt.setChain(ctx, draft.chain); err != nil {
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
	if wt.lacksSavedRef() {
		if draft.refs[wt.savedName()], err = wt.commit(ctx, "Work of "+wt.Name, work, base); err != nil {
			return err
		}
	}
	if err := wt.setRefs(ctx, draft.refs); err != nil {
		return err
	}
	return wt.relink(ctx)
}

// restoreBase returns the files that the work began from, and those for the worker's start commit.
// Where the worker changed a file whose first version is lost, the base has none of its content, so
// that the merge is a conflict unless both sides agree.
func (wt *worktree) restoreBase(ctx context.Context, files string) (base, start string, err error) {
	listed, err := wt.readListing(ctx, listingBase)
	if err != nil {
		return "", "", err
	}
	changes, err := wt.changes(ctx, listed, files)
	if err != nil {
		return "", "", err
	}
	empty, err := wt.Output(ctx, "hash-object", "-w", "--stdin")
	if err != nil {
		return "", "", err
	}
	var entries []string
	lost := map[string]bool{}
	for _, c := range changes {
		if c.oldMode == modeNone || c.oldMode == modeSubmodule || wt.run(ctx, "cat-file", "-e", c.oldID) == nil {
			continue
		}
		lost[c.path] = true
		if c.newMode == modeNone {
			entries = append(entries, version{c.oldMode, empty}.entry(c.path))
		} else {
			entries = append(entries, removal(empty, c.path))
		}
	}
	if base, err = wt.amend(ctx, listed, entries); err != nil {
		return "", "", err
	}
	if base, err = wt.freeze(ctx, base, wt.chain, wt.classifiedPaths()); err != nil {
		return "", "", err
	}
	start, err = wt.freeze(ctx, base, "HEAD", func(path string) bool { return lost[path] })
	return base, start, err
}

// relink makes git work in the worktree again, after the project has moved or git's record of the
// worktree was lost. It touches no other worktree, which `git worktree repair` would: a copy of a
// project has records of the original's.
func (wt *worktree) relink(ctx context.Context) error {
	link := filepath.Join(wt.Dir, ".git")
	if !wt.created() || !wt.inUse() || !isFile(wt.Dir, ".git") {
		return nil
	}
	record := wt.adminDir()
	if record == "" {
		var err error
		if record, err = wt.makeAdminDir(ctx); err != nil {
			return err
		}
	}
	want := "gitdir: " + record + "\n"
	if got, _ := os.ReadFile(link); string(got) == want {
		return nil
	}
	// The file is written beside the worktree, so that a crash leaves nothing among the worker's files.
	if err := atomicfile.Write(wt.Dir+".git", []byte(want), atomicfile.Synced); err != nil {
		return err
	}
	return os.Rename(wt.Dir+".git", link)
}

// makeAdminDir registers a worktree that has files already, with those files staged.
func (wt *worktree) makeAdminDir(ctx context.Context) (string, error) {
	files, err := wt.scanFolder(ctx, false)
	if err != nil {
		return "", err
	}
	// Git registers only an empty folder, so one is registered and its record is pointed at ours.
	empty := &worktree{repo: wt.repo, Tree: Tree{Name: wt.Name, Dir: wt.Dir + "-" + wt.Name}, refs: wt.refs}
	if err := empty.deleteFolder(); err != nil {
		return "", err
	}
	if err := empty.register(ctx); err != nil {
		return "", err
	}
	record := empty.adminDir()
	if record == "" {
		return "", errors.New("git has no record of the worktree " + empty.Dir)
	}
	if err := empty.workerIndex().run(ctx, "read-tree", files); err != nil {
		return "", err
	}
	if err := removeAll(empty.Dir); err != nil {
		return "", err
	}
	return record, atomicfile.Write(filepath.Join(record, "gitdir"), []byte(filepath.Join(resolve(wt.Dir), ".git")+"\n"), atomicfile.Synced)
}

func (p *Project) chainFile() string { return filepath.Join(p.scratch, "chain") }

// pinChain records the name of the chain's ref, which comes from the project's path, so that it
// stays the same when the project moves.
func (wt *worktree) pinChain() error {
	if _, err := os.Stat(wt.project.chainFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(wt.project.scratch, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(wt.project.chainFile(), []byte(wt.chainRef), atomicfile.Synced)
}

// Package worktree gives each task a git worktree, keeps what its worker leaves
// under refs, and brings that work into the operator's files all or nothing.
//
// It keeps two histories. Workers see the project's real one. Merges use a
// private one: a chain of snapshots of the operator's files, each the child of
// the last, with an accepted task's work as a second parent. A task's work
// descends from a snapshot and from its dependencies' work, so git finds the
// right merge base whatever the order of accepts and whatever the operator does
// to their branches. The two histories must never share a commit, or git would
// take it for a merge base too.
//
// Every method is safe for concurrent use within one process, and safe to repeat
// after that process was killed at any point.
package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"oyakata/internal/api"
	"oyakata/internal/text"
)

// Project is the operator's working tree and the worktrees made from it.
type Project struct {
	root    string
	scratch string
	env     func() []string
	exclude func(path string) bool // nil if nothing is classified

	lock        chan struct{} // held while refs, worktrees or the operator's files change
	checkedGits sync.Map      // paths of programs that passed the version check
	sweepOnce   sync.Once     // removes the temporary folders of an earlier process

	// beforeStep, set by tests, runs before each step of an accept and once after the last.
	beforeStep func(done int) error
}

// Tree names one task's worktree.
type Tree struct {
	Name string // unique, and valid as one part of a ref
	Dir  string // absolute, outside the project

	// What the caller knows of the tree, so that missing refs are never read as "no changes".
	SavedRef string // the Saved.Ref of work that waits to be accepted, or ""
	Accepted bool   // its changes were accepted
}

// ConflictError means that nothing was changed, because of these files. Its
// api.Code is api.Conflict.
type ConflictError struct {
	Files []string // sorted, relative to the top of the repository

	why string
}

func (e *ConflictError) Error() string {
	const most = 20
	var names []string
	for _, name := range e.Files[:min(len(e.Files), most)] {
		names = append(names, text.Line(name, 200))
	}
	if len(e.Files) > most {
		names = append(names, fmt.Sprintf("and %d more", len(e.Files)-most))
	}
	message := "conflict in " + strings.Join(names, ", ")
	if e.why != "" {
		message += ": " + e.why
	}
	return message
}

// Unwrap gives the error its api.Code.
func (e *ConflictError) Unwrap() error { return api.Errorf(api.Conflict, "%s", e.Error()) }

// Open returns the project in the folder root, which may be anywhere in a
// repository or in a linked worktree. scratch is a private folder, made on
// demand, and env gives the operator's environment. Open does no I/O.
func Open(root, scratch string, env func() []string) *Project {
	return &Project{root: root, scratch: scratch, env: env, lock: make(chan struct{}, 1)}
}

// Exclude keeps the files that classified names out of snapshots, worktrees, diffs and
// accepts. path has slashes, is relative to the project's folder, and may begin with ../.
// The answers may change from one operation to the next. Call it once, right after Open.
func (p *Project) Exclude(classified func(path string) bool) { p.exclude = classified }

// Ready says what to do if the project cannot have worktrees.
func (p *Project) Ready(ctx context.Context) error {
	r, err := p.locate(ctx)
	if err != nil {
		return err
	}
	return r.ready(ctx)
}

// Merged reports whether t's latest saved work has reached the operator's files,
// by its own accept or a dependant's. That holds for a tree with nothing to
// bring, including one that was never made or has been forgotten.
func (p *Project) Merged(ctx context.Context, t Tree) (bool, error) {
	wt, err := p.readRepaired(ctx, t)
	if err != nil {
		return false, err
	}
	return wt.merged(ctx)
}

// read opens t for an operation that changes nothing, and so waits for no other.
func (p *Project) read(ctx context.Context, t Tree) (*worktree, error) {
	r, err := p.locate(ctx)
	if err != nil && hasEntries(t.Dir) {
		return nil, fmt.Errorf("%w\nThe task's files are still in %s", err, t.Dir)
	}
	if err != nil {
		return nil, err
	}
	return r.openTree(ctx, t)
}

// readRepaired opens t as read does. If t's refs are lost, it first takes the lock and makes them again.
func (p *Project) readRepaired(ctx context.Context, t Tree) (*worktree, error) {
	wt, err := p.read(ctx, t)
	if err != nil {
		return nil, err
	}
	lost, err := wt.lostRefs(ctx)
	if !lost || err != nil {
		return wt, err
	}
	if err := p.modify(ctx, t, func(*worktree) error { return nil }); err != nil {
		return nil, err
	}
	return p.read(ctx, t)
}

// modify runs do under the lock, after it has undone any interrupted accept and repaired t.
func (p *Project) modify(ctx context.Context, t Tree, do func(*worktree) error) error {
	return p.withLock(ctx, func() error {
		if err := p.recoverLocked(ctx); err != nil {
			return err
		}
		wt, err := p.read(ctx, t)
		if err != nil {
			return err
		}
		if err := wt.repair(ctx); err != nil {
			return err
		}
		return do(wt)
	})
}

func (p *Project) withLock(ctx context.Context, do func() error) error {
	select {
	case p.lock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-p.lock }()
	return do()
}

// tempDir makes a folder for one operation. The first call clears away those of
// a process that was killed.
func (p *Project) tempDir() (dir string, remove func(), err error) {
	parent := filepath.Join(p.scratch, "tmp")
	p.sweepOnce.Do(func() { _ = os.RemoveAll(parent) })
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return "", nil, err
	}
	dir, err = os.MkdirTemp(parent, "")
	return dir, func() { _ = os.RemoveAll(dir) }, err
}

var treeName = text.Regexp(`^[\pL\pN_][\pL\pN_.-]*$`)

// check refuses a name or a folder with which Remove could delete the operator's refs or files.
func (t Tree) check(root string) error {
	if !treeName().MatchString(t.Name) {
		return api.Errorf(api.Invalid, "%q cannot name a worktree: use letters, digits, - and _", t.Name)
	}
	dir := resolve(t.Dir)
	if !filepath.IsAbs(t.Dir) || within(root, dir) || within(dir, root) {
		return api.Errorf(api.Invalid, "a worktree cannot be at %q: it needs an absolute path outside the project", t.Dir)
	}
	return nil
}

func within(dir, path string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// resolve follows the links in as much of path's parent as exists.
func resolve(path string) string {
	path = filepath.Clean(path)
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	target, err := filepath.EvalSymlinks(parent)
	if err != nil {
		target = resolve(parent)
	}
	return filepath.Join(target, filepath.Base(path))
}

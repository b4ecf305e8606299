// Package copies gives each task a private copy of the project, keeps what its worker leaves, and brings
// that into the operator's files or takes it out again, all or nothing. It keeps everything in the state
// folder, and writes in the operator's repositories only when it is asked for commits.
//
// Snapshots of the operator's files form a chain of commits in the store. A landing is one more, with the
// task's work as its second parent. A task's work descends from a snapshot and from its dependencies'
// work, so git finds the right merge base whatever the order of landings, and whatever the operator does
// to their branches.
//
// Paths are relative to the top: the top of the project's repository, or else the project's folder.
//
// Every method is safe for concurrent use within one process, and safe to repeat after that process was
// killed at any point.
package copies

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"oyakata/internal/api"
	"oyakata/internal/environ"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/journal"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
	"oyakata/internal/workspace/userrepo"
)

// Settings is what the operator's configuration says. Its functions may be nil, and are given paths
// from the project's folder, which may begin with ../.
type Settings struct {
	Env []string
	// Classified selects the files that are in no snapshot, copy, diff or landing.
	Classified func(path string) bool
	// ClassKey changes whenever Classified does. It is empty if no file is classified.
	ClassKey string
	// Unconfined selects the files that something outside any sandbox runs or obeys.
	Unconfined func(path string) bool
}

// Project is the operator's files, and the copies that are made from them.
type Project struct {
	root     string
	state    string // the state folder, which is never copied
	own      string // this package's folder in it
	settings func() Settings

	lock        chan struct{} // held while the chain, a record, the base or the operator's files change
	pruning     sync.RWMutex  // read-locked by what uses the store without the lock
	checkedGits sync.Map      // paths of programs that can merge

	// beforeStep, set by tests, runs before each step of a landing and once after the last.
	beforeStep func(done int) error
}

// Open returns the project in the folder root. dir is a folder inside state, made on demand. Open does
// no I/O.
func Open(root, state, dir string, settings func() Settings) *Project {
	return &Project{root: root, state: state, own: dir, settings: settings, lock: make(chan struct{}, 1)}
}

func (p *Project) file(names ...string) string { return filepath.Join(p.own, filepath.Join(names...)) }

// newTemporaryDir makes a folder that its caller removes, or else DiscardTemporary does.
func (p *Project) newTemporaryDir() (string, error) {
	if err := os.MkdirAll(p.file("temporary"), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(p.file("temporary"), "")
}

// DiscardTemporary frees what a killed hub has left of a merge, a commit or a migration. It is for the start of a hub.
func (p *Project) DiscardTemporary() { _ = mounts.RemoveAll(p.file("temporary")) }

// operation is the project as one call finds it.
type operation struct {
	*Project
	Settings
	store   store.Store
	objects *gitcmd.Objects // of the store
	top     string
	prefix  string // the project's folder under top, or ""
	// stateInside is the state folder's path if that lies under top, or "".
	stateInside string
	chain       store.Version // the newest snapshot or landing
	// alsoTracked lists, sorted, files that this operation's snapshots have even if git ignores them.
	alsoTracked []string

	reposMu sync.Mutex
	repos   map[string]*operatorRepo
}

// begin finds git, the top and the chain. The caller closes the operation's objects.
func (p *Project) begin(ctx context.Context) (*operation, error) {
	op := &operation{Project: p, Settings: p.settings(), top: p.root, repos: map[string]*operatorRepo{}}
	program, err := environ.LookPath(op.Env, "git")
	if err != nil {
		return nil, api.Errorf(api.MissingTool, "keeping a task's changes needs git, which is not on PATH: install git 2.38 or newer")
	}
	op.store = store.Open(program, p.file("store.git"))
	op.objects = op.store.Objects(ctx)
	repo, inGit, err := userrepo.Around(ctx, program, op.Env, p.root)
	if err != nil {
		return nil, err
	}
	if inGit {
		op.top = repo.Top
	}
	op.prefix, op.stateInside = relative(op.top, p.root), relative(op.top, p.state)
	return op, readJSON(p.file("chain.json"), &op.chain)
}

// relative returns path from dir, or "" if it is dir or lies outside it.
func relative(dir, path string) string {
	rel, err := filepath.Rel(dir, path)
	if err != nil || rel == "." || !filepath.IsLocal(rel) {
		return ""
	}
	return rel
}

// read runs do, which changes nothing but may add objects to the store, and so waits for no other.
func (p *Project) read(ctx context.Context, do func(*operation) error) error {
	p.pruning.RLock()
	defer p.pruning.RUnlock()
	op, err := p.begin(ctx)
	if err != nil {
		return err
	}
	defer op.objects.Close()
	return do(op)
}

// modify runs do under the lock, after it has undone any interrupted landing.
func (p *Project) modify(ctx context.Context, do func(*operation) error) error {
	select {
	case p.lock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-p.lock }()
	op, err := p.begin(ctx)
	if err != nil {
		return err
	}
	defer op.objects.Close()
	if err := errors.Join(op.store.Create("sha1"), op.recover()); err != nil {
		return err
	}
	return do(op)
}

func (op *operation) journalDir() string { return op.file("accept") }

func (op *operation) recover() error {
	return journal.Recover(op.journalDir(), op.top, op.chain.Commit)
}

// Recover undoes a landing that was interrupted, except in files that have been edited since. It costs one
// stat if there was none.
func (p *Project) Recover(ctx context.Context) error {
	if _, err := os.Stat(p.file("accept")); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return p.modify(ctx, func(*operation) error { return nil })
}

// Prefix returns the project's folder under the top, or "" if it is the top.
func (p *Project) Prefix(ctx context.Context) (prefix string, err error) {
	err = p.read(ctx, func(op *operation) error {
		prefix = op.prefix
		return nil
	})
	return prefix, err
}

// Ready says what to do if the project's tasks cannot have private copies.
func (p *Project) Ready(ctx context.Context) error {
	return p.read(ctx, func(op *operation) error { return op.checkGit(ctx) })
}

// checkGit returns an error if git is too old to merge.
func (op *operation) checkGit(ctx context.Context) error {
	git := gitcmd.Git{Program: op.store.Program, Env: op.Env}
	if _, ok := op.checkedGits.Load(git.Program); ok {
		return nil
	}
	version, supported, err := git.Version(ctx)
	if err == nil && !supported {
		return api.Errorf(api.MissingTool, "private copies and undo need git 2.38 or newer, and %s says %q: upgrade it, or give the task `workspace: shared`", git.Program, version)
	}
	if err == nil {
		op.checkedGits.Store(git.Program, true)
	}
	return err
}

// selects applies one of the settings' tests to a path from the top.
func (op *operation) selects(test func(string) bool, path string) bool {
	if test == nil {
		return false
	}
	if op.prefix != "" {
		path, _ = filepath.Rel(op.prefix, path) // both are relative
	}
	return test(path)
}

func (op *operation) classified(path string) bool {
	return op.ClassKey != "" && op.selects(op.Classified, path)
}

// excluded reports whether a path is in no snapshot and no copy.
func (op *operation) excluded(path string) bool {
	return op.stateInside != "" && listing.Within(path, op.stateInside) || op.classified(path)
}

// visible returns the tree to, with the excluded paths as the tree from has them. A path may have been
// classified since either was stored.
func (op *operation) visible(ctx context.Context, from, to string) (string, error) {
	if op.ClassKey == "" {
		return to, nil
	}
	changes, err := op.store.Changes(ctx, from, to)
	var hidden []store.Change
	for _, c := range changes {
		if op.classified(c.Path) {
			hidden = append(hidden, c)
		}
	}
	if err != nil || hidden == nil {
		return to, err
	}
	return op.store.Edit(ctx, to, func(e *store.Editor) {
		for _, c := range hidden {
			e.Set(c.Path, c.Old)
		}
	})
}

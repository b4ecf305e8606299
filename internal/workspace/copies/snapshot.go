package copies

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"oyakata/internal/api"
	"oyakata/internal/atomicfile"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
	"oyakata/internal/workspace/userrepo"
)

// sizeLimit bounds the files of a snapshot, and those that a task leaves.
var sizeLimit = listing.Limit{Files: 1_000_000, Bytes: 16 << 30}

// An ignored folder beyond these is not mirrored. The size counts only where files cannot be linked.
const (
	maxMirroredFiles = 200_000
	maxCopiedBytes   = 1 << 30
)

// ignoredOutsideGit is what a project with no repository is taken to ignore, beside its .gitignore files.
const ignoredOutsideGit = "node_modules/\n.venv/\nvenv/\n__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n.tox/\ntarget/\n.gradle/\n.next/\n"

// The subjects of the chain's commits. They tell the operator's own edits from those of tasks.
const (
	snapshotSubject = "Snapshot"
	landingSubject  = "Land "
)

// operatorRepo is one of the operator's repositories, with its settings.
type operatorRepo struct {
	userrepo.Repo
	settings func() (userrepo.Settings, error)
}

// repoAt returns the operator's repository whose work tree begins at a folder, or nil.
func (op *operation) repoAt(ctx context.Context, dir string) *operatorRepo {
	op.reposMu.Lock()
	defer op.reposMu.Unlock()
	if known, ok := op.repos[dir]; ok {
		return known
	}
	op.repos[dir] = nil
	if r, ok := userrepo.At(op.store.Program, op.Env, filepath.Join(op.top, dir)); ok {
		op.repos[dir] = &operatorRepo{r, sync.OnceValues(func() (userrepo.Settings, error) { return r.Settings(ctx) })}
	}
	return op.repos[dir]
}

// excludesAt returns the patterns that lie under the .gitignore files of the repository at dir.
func (op *operation) excludesAt(ctx context.Context, dir string) (*listing.Patterns, error) {
	var none *listing.Patterns
	r := op.repoAt(ctx, dir)
	if r == nil {
		return none.With(dir, ignoredOutsideGit), nil
	}
	settings, err := r.settings()
	return none.With(dir, r.Excludes(settings)), err
}

// listOperator lists the operator's files. Submodules and other nested repositories are listed as plain
// folders, each by its own ignore rules. With a base, it also lists the ignored files.
func (op *operation) listOperator(ctx context.Context, base *listing.Listing) (*listing.Listing, error) {
	o := listing.Options{Skip: op.excluded, Limit: sizeLimit}
	o.Rules.Excludes = o.Rules.Excludes.With("", ignoredOutsideGit)
	alsoTracked := listing.Among(op.alsoTracked)
	o.Rules.Tracked = alsoTracked
	o.RulesAt = func(dir string) (rules listing.Rules, ok bool, err error) {
		r := op.repoAt(ctx, dir)
		if r == nil {
			return rules, false, nil
		}
		if rules.Excludes, err = op.excludesAt(ctx, dir); err != nil {
			return rules, false, err
		}
		tracked, err := r.Tracked(ctx)
		rules.Tracked = func(name string) bool { return tracked(under(dir, name)) || alsoTracked(name) }
		return rules, true, err
	}
	if base != nil {
		o.WithIgnored, o.KnownLarge, o.IgnoredLimit.Files = true, base.Large, maxMirroredFiles
		if deviceOf(op.top) != deviceOf(op.own) {
			o.IgnoredLimit.Bytes = maxCopiedBytes
		} else if op.ClassKey == "" { // otherwise every name must be tested
			o.Mirrored = base
		}
	}
	found, err := listing.Read(ctx, op.top, o)
	return found, tooLarge(err, "the project")
}

// under returns a path from a folder that it lies in.
func under(dir, path string) string {
	if dir == "" {
		return path
	}
	return path[len(dir)+1:]
}

func deviceOf(path string) uint64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return uint64(info.Sys().(*syscall.Stat_t).Dev) //nolint:unconvert // its type differs between systems
}

// tooLarge says what to do about listing.ErrTooLarge. It returns any other error as it is.
func tooLarge(err error, what phrase.Fixed) error {
	if !errors.Is(err, listing.ErrTooLarge) {
		return err
	}
	return api.Errorf(api.Invalid, "%s has over %d files or %s that git does not ignore: list its data and build folders in .gitignore",
		what, sizeLimit.Files, text.Size(sizeLimit.Bytes))
}

// storeOperator returns the tree of the operator's listed files. It reads only those whose status has
// changed since it last remembered a listing.
func (op *operation) storeOperator(ctx context.Context, now *listing.Listing, remember bool) (string, error) {
	file := op.file("snapshot.listing")
	last, _ := listing.Load(file)
	changes := listing.Diff(last.Files, now.Files)
	tree, err := op.store.Import(ctx, last.Label, store.Folder{Dir: op.top}, changes)
	if err != nil || !remember || len(changes) == 0 {
		return tree, err
	}
	return tree, (&listing.Listing{Files: now.Files, Label: tree}).Save(file, atomicfile.Unsynced)
}

// snapshotOf adds the operator's listed files to the chain.
func (op *operation) snapshotOf(ctx context.Context, now *listing.Listing) error {
	tree, err := op.storeOperator(ctx, now, true)
	if err != nil {
		return err
	}
	next, err := op.store.Advance(ctx, snapshotSubject, tree, op.chain)
	if err != nil {
		return err
	}
	return op.setChain(next)
}

// snapshot adds what the operator sees now to the chain.
func (op *operation) snapshot(ctx context.Context) error {
	now, err := op.listOperator(ctx, nil)
	if err != nil {
		return err
	}
	return op.snapshotOf(ctx, now)
}

func (op *operation) setChain(v store.Version) error {
	if v == op.chain {
		return nil
	}
	if err := writeJSON(op.file("chain.json"), v); err != nil {
		return err
	}
	op.chain = v
	return nil
}

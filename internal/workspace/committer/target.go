// Package committer makes commits in the operator's repository, as they would: with their identity, their
// hooks and their signing. It is the only package that writes there.
//
// Commits are made in a scratch repository that shares the operator's objects, so that a hook which fails,
// stashes or rewrites files disturbs nothing of theirs. One step then publishes all of them.
package committer

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/workspace/userrepo"
)

// Target is where commits go.
type Target struct {
	Repo   userrepo.Repo
	Branch string // empty if HEAD is on none
	// Tip is the commit that the first new one follows, or "" if the repository has none.
	Tip string
	// CheckedOut says that it is the operator's HEAD, so that their index must follow.
	CheckedOut bool
	// Exists says that the ref is at Tip already, and is not to be made.
	Exists bool
}

const branchPrefix = "refs/heads/"

func (t Target) ref() string {
	if t.Branch == "" {
		return "HEAD"
	}
	return branchPrefix + t.Branch
}

// unfinished names the files by which git remembers an operation that waits for the operator.
var unfinished = [][2]string{
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
}

// Head returns the target for commits on what the operator has checked out.
func Head(ctx context.Context, r userrepo.Repo) (t Target, err error) {
	for _, operation := range unfinished {
		if _, err := os.Lstat(filepath.Join(r.GitDir, operation[0])); err == nil {
			return t, api.Errorf(api.Conflict, "a git %s is under way in the project: finish or abort it first, or commit on a new branch", operation[1])
		}
	}
	ref, _ := r.Output(ctx, "symbolic-ref", "--quiet", "HEAD") // it fails if HEAD is on no branch
	t = Target{Repo: r, Branch: strings.TrimPrefix(ref, branchPrefix), CheckedOut: true}
	t.Tip, err = r.Head(ctx)
	t.Exists = t.Tip != ""
	return t, err
}

// Branch returns the target for commits on a branch that is not checked out. If it does not exist, it
// begins at the operator's HEAD.
func Branch(ctx context.Context, r userrepo.Repo, name string) (t Target, err error) {
	t = Target{Repo: r, Branch: name}
	if name == "HEAD" || name == "@" || strings.HasPrefix(name, "-") || strings.HasPrefix(name, "refs/") || r.Run(ctx, "check-ref-format", t.ref()) != nil {
		return t, api.Errorf(api.Invalid, "%.60q cannot be the name of a branch: use one such as fix/login, with no spaces", name)
	}
	branches, err := r.Output(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", branchPrefix)
	if err != nil {
		return t, err
	}
	current, _ := r.Output(ctx, "symbolic-ref", "--quiet", "HEAD") // a branch with no commit is not listed
	isCheckedOut := current == t.ref()
	for line := range strings.Lines(branches) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		switch other := fields[0]; {
		case other == t.ref():
			t.Tip, t.Exists, isCheckedOut = fields[1], true, isCheckedOut || fields[2] != ""
		case strings.HasPrefix(other, t.ref()+"/"), strings.HasPrefix(t.ref(), other+"/"):
			return t, api.Errorf(api.Conflict, "git cannot have branch %s beside branch %s: choose another name", name, strings.TrimPrefix(other, branchPrefix))
		}
	}
	if isCheckedOut {
		return t, api.Errorf(api.Conflict, "branch %s exists already, and is checked out: name a new branch, or commit on your own with --commit", name)
	}
	if !t.Exists {
		t.Tip, err = r.Head(ctx)
	}
	return t, err
}

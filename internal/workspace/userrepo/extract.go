package userrepo

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/workspace/gitcmd"
)

// Extract writes in the new folder dir the objects and the index of a repository that holds no classified
// file. Borrowing r's objects would not do, since they include whatever was ever staged or stashed.
//
// It has the history of the commit head if no classified file is in that. Otherwise it has one commit,
// with the other files of head.
func (r Repo) Extract(ctx context.Context, dir, head string, classified func(name string) bool) error {
	objects, scratch := filepath.Join(dir, "objects"), filepath.Join(dir, "scratch")
	if err := errors.Join(os.MkdirAll(filepath.Join(objects, "pack"), 0o700), os.MkdirAll(filepath.Join(scratch, "pack"), 0o700)); err != nil {
		return err
	}
	if head == "" {
		return os.WriteFile(filepath.Join(dir, "head"), nil, 0o600)
	}
	// What git writes goes to a scratch folder, which borrows from the operator's.
	git := r.Borrowing(filepath.Join(r.Common, "objects")).WithEnv("GIT_INDEX_FILE="+filepath.Join(dir, "index"), "GIT_OBJECT_DIRECTORY="+scratch).WithOwnIdentity()
	git.Config = append(slices.Clone(git.Config), "core.splitIndex=false", "core.sparseCheckout=false", "index.sparse=false")
	if err := git.Run(ctx, "read-tree", head); err != nil {
		return err
	}
	holds := false
	err := r.pathsInHistory(ctx, head, func(name string) { holds = holds || classified(name) })
	if err == nil && holds {
		head, err = commitWithout(ctx, git, classified)
	}
	if err == nil {
		err = git.WithStdin(head+"\n").Run(ctx, "pack-objects", "--revs", "--quiet", "--missing=allow-promisor", filepath.Join(objects, "pack", "pack"))
	}
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(scratch), os.WriteFile(filepath.Join(dir, "head"), []byte(head), 0o600))
}

// commitWithout takes the classified files out of git's index, and commits the rest with no parent.
func commitWithout(ctx context.Context, git gitcmd.Git, classified func(name string) bool) (string, error) {
	names, err := git.List(ctx, "ls-files", "-z")
	if err != nil {
		return "", err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !classified(name) })
	if err := git.WithStdin(gitcmd.Join(names)).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	tree, err := git.Output(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	return git.Output(ctx, "commit-tree", "--no-gpg-sign", "-m", "The project's last commit, without its history and its classified files", tree)
}

// ExtractedSeed returns a repository with one branch, whose objects are those that Extract wrote in dir.
func (r Repo) ExtractedSeed(ctx context.Context, s Settings, dir string) (Seed, error) {
	head, err := os.ReadFile(filepath.Join(dir, "head"))
	if err != nil {
		return Seed{}, err
	}
	// A remote would let the history be fetched again.
	s = s.Without("remote.")
	seed := Seed{Head: string(head), Files: map[string]string{"config": s.Config(), "info/exclude": r.Excludes(s)}}
	seed.Files["HEAD"], err = r.symbolicHead(ctx)
	if seed.Head != "" {
		seed.Files["packed-refs"] = seed.Head + strings.TrimPrefix(seed.Files["HEAD"], "ref:")
		seed.Index = []string{filepath.Join(dir, "index")}
	}
	if shallow, err := os.ReadFile(filepath.Join(r.Common, "shallow")); err == nil {
		seed.Files["shallow"] = string(shallow)
	}
	return seed, err
}

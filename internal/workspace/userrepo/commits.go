package userrepo

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Commit is one commit of a repository.
type Commit struct{ ID, Message string }

// Borrowing returns r as it is with the objects in some more folders. It reads no index of them, since
// those could lie.
func (r Repo) Borrowing(folders ...string) Repo {
	quoted := make([]string, len(folders))
	for i, folder := range folders {
		quoted[i] = `"` + configEscapes.Replace(folder) + `"`
	}
	r.Git = r.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, ":"))
	r.Config = append(slices.Clone(r.Config), "core.commitGraph=false", "core.multiPackIndex=false")
	return r
}

// CommitsAfter returns, oldest first, the last commits that lead to tip and that neither began nor any of
// r's own branches and tags has. began may be "".
func (r Repo) CommitsAfter(ctx context.Context, began, tip string, most int) (commits []Commit, err error) {
	args := []string{"rev-list", "--first-parent", "--reverse", "--no-commit-header", "--format=%H %B%x00", "--encoding=UTF-8",
		"--max-count=" + strconv.Itoa(most), tip, "--not", "--branches", "--tags", "--remotes"}
	if began != "" {
		args = append(args, began)
	}
	records, err := r.List(ctx, append(args, "--")...)
	for _, record := range records {
		if id, message, ok := strings.Cut(strings.TrimLeft(record, "\n"), " "); ok {
			commits = append(commits, Commit{id, message})
		}
	}
	return commits, err
}

// EmptyTree returns the id of the tree that has no files.
func (r Repo) EmptyTree(ctx context.Context) (string, error) {
	return r.Output(ctx, "hash-object", "-t", "tree", "--stdin")
}

// Contains reports whether the commit older is newer or one of its ancestors. It is not if either is missing.
func (r Repo) Contains(ctx context.Context, newer, older string) bool {
	return newer != "" && r.Run(ctx, "merge-base", "--is-ancestor", older, newer) == nil
}

package userrepo

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/gitrepo"
	"oyakata/internal/phrase"
	"oyakata/internal/text"
)

const (
	maxHeld     = 1000
	heldTimeout = 20 * time.Second
)

// Held returns the classified files that the repository around root holds: those in the index or HEAD,
// and with history those in any commit of any ref or of the stash. Their paths, and those that classified
// is given, are relative to root. It stops at 1,000 files. If 20 seconds do not suffice, it returns what it
// has found and an error. With no git or no repository there are none.
func Held(ctx context.Context, root string, env []string, classified func(path string) bool, history bool) (files []string, err error) {
	program, noGit := environ.LookPath(env, "git")
	around, inRepository := gitrepo.Around(root)
	if noGit != nil || !inRepository {
		return nil, ctx.Err()
	}
	r, _ := At(program, env, around.Top)
	timed, cancel := context.WithTimeout(ctx, heldTimeout)
	defer cancel()
	found := map[string]bool{}
	err = r.everyPath(timed, history, func(name string) {
		path, _ := filepath.Rel(root, filepath.Join(r.Top, name)) // both are absolute
		if len(found) < maxHeld && classified(path) {
			found[path] = true
		}
		if len(found) == maxHeld {
			cancel()
		}
	})
	switch {
	case len(found) == maxHeld:
		err = nil
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		err = phrase.Errorf("the search of git for classified files was stopped after %s: finish it with `git log --all -- PATH`", text.Span(heldTimeout))
	}
	return slices.Sorted(maps.Keys(found)), err
}

// everyPath visits each path in the index and HEAD and, with history, in every commit. It may visit one twice.
func (r Repo) everyPath(ctx context.Context, history bool, visit func(path string)) error {
	out := &splitter{visit: visit}
	if err := r.Stream(ctx, out, "ls-files", "-z"); err != nil {
		return err
	}
	head, err := r.Head(ctx)
	if err == nil && head != "" {
		err = r.Stream(ctx, out, "ls-tree", "-r", "-z", "--name-only", head)
	}
	if err != nil || !history {
		return err
	}
	// Only the newest stash has a ref, so the others are read from its log. The glob allows for there being none.
	stashes, err := r.Output(ctx, "rev-list", "--walk-reflogs", "--glob=refs/stas[h]", "--")
	if err != nil {
		return err
	}
	return r.pathsInHistory(ctx, stashes, visit, "--all")
}

// pathsInHistory visits each path in some commits, one to a line, and in their ancestors. Options of
// git rev-list may name more commits.
func (r Repo) pathsInHistory(ctx context.Context, tips string, visit func(path string), options ...string) error {
	commits, err := r.WithStdin(tips+"\n").Output(ctx, append([]string{"rev-list", "--stdin"}, options...)...)
	if err != nil || commits == "" {
		return err
	}
	// -c gives what a merge itself brought; the rest is in one of its parents.
	return r.WithStdin(commits+"\n").Stream(ctx, &splitter{visit: visit}, "diff-tree", "--stdin", "-r", "-c", "--root", "-z", "--name-only", "--no-commit-id")
}

// splitter visits the records of a command that was given -z, as they come.
type splitter struct {
	visit func(record string)
	rest  []byte
}

func (s *splitter) Write(p []byte) (int, error) {
	s.rest = append(s.rest, p...)
	for {
		record, rest, ok := bytes.Cut(s.rest, []byte{0})
		if !ok {
			return len(p), nil
		}
		s.rest = rest
		if len(record) > 0 {
			s.visit(string(record))
		}
	}
}

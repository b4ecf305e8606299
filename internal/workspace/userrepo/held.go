package userrepo

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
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

// Search looks for classified files in the repository around Root. It reads each commit only once, so it is
// cheap to repeat.
type Search struct {
	Root string
	Env  []string
	// Classified is given paths relative to Root.
	Classified func(path string) bool

	mutex    sync.Mutex
	found    map[string]bool
	searched []string // commits whose whole history has been read
}

// Held returns the classified files, relative to Root, that are in the index or in any commit of a ref or
// the stash, and those that earlier calls found. It stops at 1,000 files. If 20 seconds do not suffice, it
// returns what it has found and an error. With no git or no repository there are none.
func (s *Search) Held(ctx context.Context) (files []string, err error) {
	program, noGit := environ.LookPath(s.Env, "git")
	around, inRepository := gitrepo.Around(s.Root)
	if noGit != nil || !inRepository {
		return nil, ctx.Err()
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.found == nil {
		s.found = map[string]bool{}
	}
	r, _ := At(program, s.Env, around.Top)
	timed, cancel := context.WithTimeout(ctx, heldTimeout)
	defer cancel()
	err = s.visitNewPaths(timed, r, func(name string) {
		path, _ := filepath.Rel(s.Root, filepath.Join(r.Top, name)) // both are absolute
		if len(s.found) < maxHeld && s.Classified(path) {
			s.found[path] = true
		}
		if len(s.found) == maxHeld {
			cancel()
		}
	})
	switch {
	case len(s.found) == maxHeld:
		err = nil
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		err = phrase.Errorf("the search of git for classified files was stopped after %s: finish it with `git log --all -- PATH`", text.Span(heldTimeout))
	}
	return slices.Sorted(maps.Keys(s.found)), err
}

// visitNewPaths visits each path in the index, and in the commits that s has not read. It may visit one twice.
func (s *Search) visitNewPaths(ctx context.Context, r Repo, visit func(path string)) error {
	if err := r.Stream(ctx, &splitter{visit: visit}, "ls-files", "-z"); err != nil {
		return err
	}
	refs, err := r.Output(ctx, "rev-list", "--no-walk", "--all", "--")
	if err != nil {
		return err
	}
	// Only the newest stash has a ref, so the others are read from its log. The glob allows for there being none.
	stashes, err := r.Output(ctx, "rev-list", "--walk-reflogs", "--glob=refs/stas[h]", "--")
	if err != nil {
		return err
	}
	tips := strings.Fields(refs + " " + stashes)
	revisions := slices.Clone(tips)
	for _, commit := range s.searched {
		revisions = append(revisions, "^"+commit)
	}
	// A commit that was read earlier may have been pruned since.
	if err := r.pathsInHistory(ctx, strings.Join(revisions, "\n"), visit, "--ignore-missing"); err != nil {
		return err
	}
	s.searched = tips
	return nil
}

// pathsInHistory visits each path in the commits that git rev-list finds for some revisions, one to a line.
func (r Repo) pathsInHistory(ctx context.Context, revisions string, visit func(path string), options ...string) error {
	commits, err := r.WithStdin(revisions+"\n").Output(ctx, slices.Concat([]string{"rev-list"}, options, []string{"--stdin"})...)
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

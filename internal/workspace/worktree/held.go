package worktree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"oyakata/internal/environ"
	"oyakata/internal/text"
)

const (
	maxHeld     = 1000
	heldTimeout = 20 * time.Second
)

// Held returns the classified files that git holds, sorted and named as Exclude names them: those
// in the index or HEAD, and with history those in any commit of any ref or of the stash. It stops
// at 1,000 files. If 20 seconds do not suffice, it returns what it has found and an error. With no
// git or no repository there are none.
func (p *Project) Held(ctx context.Context, history bool) (files []string, err error) {
	if p.exclude == nil || !p.inRepository(ctx) {
		return nil, ctx.Err()
	}
	timed, cancel := context.WithTimeout(ctx, heldTimeout)
	defer cancel()
	found := map[string]bool{}
	r, err := p.locate(timed)
	if err == nil {
		err = r.everyPath(timed, history, func(path string) {
			if path := r.fromProject(path); len(found) < maxHeld && p.exclude(path) {
				found[path] = true
			}
			if len(found) == maxHeld {
				cancel()
			}
		})
	}
	switch {
	case len(found) == maxHeld:
		err = nil
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("the search of git for classified files was stopped after %s: finish it with `git log --all -- PATH`", text.Span(heldTimeout))
	}
	return slices.Sorted(maps.Keys(found)), err
}

// inRepository reports whether the project is in a git repository. One that git refuses to read counts.
func (p *Project) inRepository(ctx context.Context) bool {
	env := p.env()
	program, err := environ.LookPath(env, "git")
	if err != nil {
		return false
	}
	// Git has no exit status of its own for this.
	err = newGit(program, p.root, env).withEnv("LC_ALL=C").run(ctx, "rev-parse", "--git-dir")
	return err == nil || !strings.Contains(err.Error(), "not a git repository")
}

// everyPath visits each path in the index and HEAD and, with history, in every commit. It may visit one twice.
func (r *repo) everyPath(ctx context.Context, history bool, visit func(path string)) error {
	out := &splitter{visit: visit}
	if err := r.Stream(ctx, out, "ls-files", "-z"); err != nil {
		return err
	}
	head, err := r.head(ctx)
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
	commits, err := r.withStdin(stashes+"\n").Output(ctx, "rev-list", "--all", "--stdin")
	if err != nil || commits == "" {
		return err
	}
	// -c gives what a merge itself brought; the rest is in one of its parents.
	return r.withStdin(commits+"\n").Stream(ctx, out, "diff-tree", "--stdin", "-r", "-c", "--root", "-z", "--name-only", "--no-commit-id")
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

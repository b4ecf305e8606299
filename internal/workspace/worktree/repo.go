package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"oyakata/internal/api"
	"oyakata/internal/environ"
)

const orShared = "or give the task `workspace: shared`"

// repo is the project's repository as one operation finds it. Its git runs at
// the top of the operator's working tree.
type repo struct {
	git
	project *Project
	top     string
	gitDir  string // of the operator's working tree
	common  string // shared by all worktrees
	prefix  string // the project's folder under top, or ""

	chainRef string // the ref of the newest snapshot

	answers map[string]bool // what classified has said of each path
}

// locate finds git and the project's repository. Its errors say what the operator should do.
func (p *Project) locate(ctx context.Context) (*repo, error) {
	env := p.env()
	program, err := environ.LookPath(env, "git")
	if err != nil {
		return nil, api.Errorf(api.MissingTool, "worktrees need git, which is not on PATH: install git 2.38 or newer, %s", orShared)
	}
	g := newGit(program, p.root, env)
	if _, ok := p.checkedGits.Load(program); !ok {
		if err := checkVersion(ctx, g); err != nil {
			return nil, err
		}
		p.checkedGits.Store(program, true)
	}
	out, err := g.Output(ctx, "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix")
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, api.Errorf(api.Invalid, "worktrees need a git repository: run `git init` in %s and make a commit, %s; %v", p.root, orShared, err)
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 4 {
		return nil, api.Errorf(api.Invalid, "the path %q has a line break in it: rename the folder, %s", p.root, orShared)
	}
	r := &repo{project: p, top: lines[0], gitDir: lines[1], common: lines[2], prefix: strings.TrimSuffix(lines[3], "/"), answers: map[string]bool{}}
	r.git = g.withEnv("GIT_DIR=" + r.gitDir).in(r.top)
	r.chainRef, err = r.findChainRef()
	return r, err
}

func checkVersion(ctx context.Context, g git) error {
	version, supported, err := g.Version(ctx)
	if err == nil && !supported {
		return api.Errorf(api.MissingTool, "worktrees need git 2.38 or newer, and %s says %q: upgrade it, %s", g.Program, version, orShared)
	}
	return err
}

// ready returns an error if the repository has no commit, or ignores the project.
func (r *repo) ready(ctx context.Context) error {
	head, err := r.head(ctx)
	if err != nil {
		return err
	}
	if head == "" {
		return api.Errorf(api.Invalid, "worktrees need a commit, and %s has none yet: run `git commit --allow-empty -m Start`, %s", r.top, orShared)
	}
	if r.prefix == "" {
		return nil
	}
	ignored, err := r.ask(ctx, "check-ignore", "--quiet", "--", "./"+r.prefix)
	if ignored {
		return api.Errorf(api.Invalid, "the repository at %s ignores the project: run `git init` in %s and make a commit, %s", r.top, r.root(), orShared)
	}
	return err
}

func (r *repo) root() string { return filepath.Join(r.top, r.prefix) }

// findChainRef returns the name that pinChain recorded, or else one made from the project's path.
// So projects that share a repository have a chain each, and so does a copy of a project.
func (r *repo) findChainRef() (string, error) {
	pinned, err := os.ReadFile(r.project.chainFile())
	if !errors.Is(err, fs.ErrNotExist) {
		return string(pinned), err
	}
	sum := sha256.Sum256([]byte(r.root()))
	return fmt.Sprintf("%soperator-%x", refRoot, sum[:4]), nil
}

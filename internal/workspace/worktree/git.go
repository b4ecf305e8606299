package worktree

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"oyakata/internal/workspace/gitcmd"
)

// settings override whatever in the user's configuration would run a program,
// hide a change, refuse a file or alter the output that is parsed here.
var settings = []string{
	"core.hooksPath=/dev/null",
	"core.fsmonitor=false",
	"core.ignoreStat=false",
	"core.splitIndex=false",
	"core.sparseCheckout=false",
	"core.safecrlf=false",
	"core.quotePath=false",
	"core.logAllRefUpdates=true",
	"core.fsync=committed", // work must be on the disk before its folder is deleted
	"core.fsyncMethod=batch",
	"diff.suppressBlankEmpty=false",
	"i18n.commitEncoding=UTF-8",
	"index.sparse=false",
	"merge.directoryRenames=false",
	"merge.renames=true",
	"submodule.recurse=false",
	"worktree.useRelativePaths=false",
}

// unsafeVariables are the variables that would aim git at something other than the project.
var unsafeVariables = strings.Fields(`GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_PREFIX GIT_NAMESPACE
	GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_IMPLICIT_WORK_TREE
	GIT_GRAFT_FILE GIT_SHALLOW_FILE GIT_CONFIG GIT_ATTR_SOURCE GIT_DIFF_OPTS GIT_EXTERNAL_DIFF
	GIT_AUTHOR_DATE GIT_COMMITTER_DATE GIT_LITERAL_PATHSPECS GIT_GLOB_PATHSPECS GIT_NOGLOB_PATHSPECS
	GIT_ICASE_PATHSPECS`)

const email = "oyakata@localhost"

// git runs the program in one folder. Its methods return changed copies.
type git struct{ gitcmd.Git }

func newGit(program, dir string, env []string) git {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(unsafeVariables, name)
	})
	return git{gitcmd.Git{Program: program, Dir: dir, Env: env, Config: settings}}.withEnv(
		"GIT_AUTHOR_NAME=oyakata", "GIT_AUTHOR_EMAIL="+email,
		"GIT_COMMITTER_NAME=oyakata", "GIT_COMMITTER_EMAIL="+email,
		"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")
}

func (g git) withEnv(env ...string) git {
	g.Env = slices.Concat(g.Env, env)
	return g
}

// in makes dir the working tree.
func (g git) in(dir string) git {
	g.Dir = dir
	return g.withEnv("GIT_WORK_TREE=" + dir)
}

func (g git) withStdin(stdin string) git {
	g.Stdin = stdin
	return g
}

func (g git) run(ctx context.Context, args ...string) error {
	return g.Stream(ctx, io.Discard, args...)
}

// list returns the records of a command that was given -z.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.Output(ctx, args...)
	return gitcmd.Split(out), err
}

// runWithRecords gives records to a command that was given -z, if there are any.
func (g git) runWithRecords(ctx context.Context, records []string, args ...string) error {
	if len(records) == 0 {
		return nil
	}
	return g.withStdin(gitcmd.Join(records)).run(ctx, args...)
}

// ask runs a command that answers a question: yes with exit status 0, and no with 1.
func (g git) ask(ctx context.Context, args ...string) (bool, error) {
	err := g.run(ctx, args...)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

func saidNo(err error) bool { return gitcmd.ExitCode(err) == 1 }

// head returns the commit that is checked out, or "" if there is none.
func (g git) head(ctx context.Context) (string, error) {
	id, err := g.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if saidNo(err) {
		return "", nil
	}
	return id, err
}

func (g git) sameFiles(ctx context.Context, a, b string) (bool, error) {
	if a == b {
		return true, nil
	}
	return g.ask(ctx, "diff-tree", "--quiet", a, b, "--")
}

func (g git) isAncestor(ctx context.Context, older, newer string) (bool, error) {
	if older == newer {
		return true, nil
	}
	return g.ask(ctx, "merge-base", "--is-ancestor", older, newer)
}

// commit makes a commit of the files in a tree or a commit. It skips empty parents.
func (g git) commit(ctx context.Context, message, files string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", files + "^{tree}"}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return g.withStdin(message+"\n").Output(ctx, args...)
}

// commitIfChanged returns parent itself if it has those files already.
func (g git) commitIfChanged(ctx context.Context, message, files, parent string) (string, error) {
	if parent != "" {
		if same, err := g.sameFiles(ctx, parent, files); same || err != nil {
			return parent, err
		}
	}
	return g.commit(ctx, message, files, parent)
}

// Modes of the entries in a tree.
const (
	modeNone      = "000000"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// change is one path's difference between two trees.
type change struct {
	path             string
	oldMode, newMode string
	oldID, newID     string
	renamedFrom      *change // the deletion that this addition is the other half of
}

// entry is the record that makes `update-index --index-info` apply the change.
func (c change) entry() string { return c.newMode + " " + c.newID + "\t" + c.path }

// changedPaths returns the paths at which two trees differ.
func (g git) changedPaths(ctx context.Context, a, b string) (map[string]bool, error) {
	paths, err := g.list(ctx, "diff-tree", "-r", "-z", "--name-only", a, b, "--")
	return setOf(paths), err
}

// changes runs diff-tree, giving a rename as a deletion and an addition.
func (g git) changes(ctx context.Context, args ...string) ([]change, error) {
	records, err := g.list(ctx, slices.Concat([]string{"diff-tree", "-r", "-z", "--raw"}, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	var all []change
	for len(records) > 0 {
		f := strings.Fields(strings.TrimPrefix(records[0], ":"))
		if len(f) != 5 || len(records) < 2 || f[4][0] == 'R' && len(records) < 3 {
			return nil, fmt.Errorf("git diff-tree printed %q", records[0])
		}
		c := change{path: records[1], oldMode: f[0], newMode: f[1], oldID: f[2], newID: f[3]}
		records = records[2:]
		if f[4][0] == 'R' {
			from := change{path: c.path, oldMode: c.oldMode, oldID: c.oldID, newMode: modeNone}
			c = change{path: records[0], oldMode: modeNone, newMode: c.newMode, newID: c.newID, renamedFrom: &from}
			records = records[1:]
			all = append(all, from)
		}
		all = append(all, c)
	}
	return all, nil
}

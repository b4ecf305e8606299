package committer

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oyakata/internal/text"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/userrepo"
)

// Scratch is a repository in which commits are made for a Target.
type Scratch struct {
	Target
	dir      string
	git      gitcmd.Git
	settings userrepo.Settings // the operator's
	hooks    string            // the folder of the operator's
	// overlaysCheckout says that hooks see the operator's checkout through a layer that takes their writes.
	overlaysCheckout bool
	// Last is the latest commit, which is Tip until one has been made.
	Last string
}

// NewScratch makes a repository in the empty folder dir, which the caller removes. Only if there are hooks
// to run does it check files out. canOverlay says whether this machine allows overlays.
func NewScratch(ctx context.Context, dir string, target Target, canOverlay bool) (s *Scratch, err error) {
	r := target.Repo
	s = &Scratch{Target: target, dir: dir, git: r.Git, Last: target.Tip}
	hooksDir, hooks, err := Hooks(ctx, r)
	if err != nil {
		return nil, err
	}
	if s.settings, err = r.Settings(ctx); err != nil {
		return nil, err
	}
	s.hooks, s.git.Dir, s.git.Config = hooksDir, s.Files(), nil
	s.overlaysCheckout = canOverlay && len(hooks) > 0
	if err := errors.Join(s.writeGitFolder(ctx), s.writeHooks(hooks)); err != nil {
		return nil, err
	}
	switch {
	case target.Tip == "":
	case len(hooks) == 0:
		err = s.git.Run(ctx, "read-tree", target.Tip)
	default:
		err = s.git.WithEnv("GIT_LFS_SKIP_SMUDGE=1").Run(ctx, "read-tree", "--reset", "-u", target.Tip)
	}
	if err != nil {
		return nil, err
	}
	return s, s.showUntracked(ctx, len(hooks) > 0)
}

// Files is the top of the work tree. The caller writes the files of each commit there, and follows no link.
func (s *Scratch) Files() string { return filepath.Join(s.dir, "files", filepath.Base(s.Repo.Top)) }

func (s *Scratch) inGit(name string) string { return filepath.Join(s.Files(), ".git", name) }

// privateFolders are those of a repository's folders that the scratch one does not share.
var privateFolders = []string{"refs", "logs", "info", "reftable", "worktrees", "modules", "rebase-merge", "rebase-apply", "sequencer", "rr-cache"}

// placeSettings begin the names of the settings that hold only for the operator's own work tree.
var placeSettings = []string{
	"include.", "includeif.", "core.worktree", "core.bare", "core.splitindex", "core.fsmonitor", "core.untrackedcache",
	"index.sparse", "extensions.worktreeconfig", "extensions.refstorage",
}

// writeGitFolder gives the repository the operator's refs and settings, and links to their objects and
// to whatever else tools keep there. The settings are written out, since some hold only under their path.
func (s *Scratch) writeGitFolder(ctx context.Context) error {
	refs, err := s.Repo.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Repo.Common)
	if err := errors.Join(err, os.MkdirAll(s.inGit("refs/heads"), 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		shared := filepath.Join(s.Repo.Common, entry.Name())
		if info, missing := os.Stat(shared); missing == nil && (info.IsDir() && !slices.Contains(privateFolders, entry.Name()) || entry.Name() == "shallow") {
			err = errors.Join(err, os.Symlink(shared, s.inGit(entry.Name())))
		}
	}
	files := map[string]string{"config": s.ownSettings().Text(), "packed-refs": strings.TrimLeft(refs+"\n", "\n"), "HEAD": s.Tip + "\n"}
	for name, dir := range map[string]string{"info/exclude": s.Repo.Common, "info/attributes": s.Repo.Common, "info/sparse-checkout": s.Repo.GitDir} {
		if content, missing := os.ReadFile(filepath.Join(dir, name)); missing == nil {
			files[name] = string(content)
		}
	}
	if s.Branch != "" {
		files["HEAD"] = "ref: " + branchPrefix + s.Branch + "\n"
	}
	if s.Branch != "" && s.Tip != "" {
		files[branchPrefix+s.Branch] = s.Tip + "\n"
	}
	for name, content := range files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(s.inGit(name)), 0o700), os.WriteFile(s.inGit(name), []byte(content), 0o600))
	}
	return err
}

// ownSettings returns the operator's settings, as they must be here. Filters run in the operator's checkout,
// so that one which is a file of the project is theirs, and not a task's.
func (s *Scratch) ownSettings() userrepo.Settings {
	own := s.settings.Without(placeSettings...).With(
		"core.repositoryformatversion", "1", "core.hookspath", s.inGit("oyakata-hooks"), "core.fsmonitor", "false", "core.filemode", "true",
		"lfs.storage", cmp.Or(s.settings.Get("lfs.storage"), filepath.Join(s.Repo.Common, "lfs")),
		// Its refs do not lead to all of the operator's objects, so it must never delete any.
		"extensions.preciousobjects", "true", "gc.auto", "0", "maintenance.auto", "false")
	for name, command := range s.settings.Matching("filter.*.clean", "filter.*.smudge", "filter.*.process") {
		top := text.ShellWord(s.Repo.Top)
		if !strings.HasSuffix(name, ".process") { // git expands %f in the others
			top = strings.ReplaceAll(top, "%", "%%")
		}
		own = own.With(name, "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd "+top+" || exit; "+command)
	}
	if file := s.settings.Get("core.attributesfile"); filepath.IsLocal(file) && !strings.HasPrefix(file, "~") {
		own = own.With("core.attributesfile", filepath.Join(s.Repo.Top, file))
	}
	return own
}

// Commit commits the files at some paths, as the work tree has them or lacks them. It does nothing if git
// finds them as they were. It returns the paths that hooks have changed in the commit.
func (s *Scratch) Commit(ctx context.Context, message string, deleted, written []string) (byHooks []string, err error) {
	if err := s.stage(ctx, deleted, written); err != nil {
		return nil, err
	}
	same, err := s.git.Ask(ctx, "diff", "--cached", "--quiet", "--no-ext-diff", "--no-textconv")
	if same || err != nil {
		return nil, err
	}
	staged, err := s.git.Output(ctx, "write-tree")
	if err := errors.Join(err, os.WriteFile(s.inGit("oyakata-message"), []byte(message), 0o600)); err != nil {
		return nil, err
	}
	if err := s.runHooked(ctx, s.git, "commit", "--quiet", "--no-gpg-sign", "--cleanup=whitespace", "--file", s.inGit("oyakata-message")); err != nil {
		return nil, err
	}
	if err := s.signHead(ctx); err != nil {
		return nil, err
	}
	if s.Last, err = s.git.Output(ctx, "rev-parse", "HEAD"); err != nil {
		return nil, err
	}
	return s.git.List(ctx, "diff-tree", "-r", "-z", "--name-only", staged, s.Last, "--")
}

// stage puts paths in the index. A filter that fails stops it, since it may be there to keep a secret out.
func (s *Scratch) stage(ctx context.Context, deleted, written []string) error {
	git := s.git
	git.Config = slices.Clone(git.Config)
	for name := range s.settings.Matching("filter.*.clean", "filter.*.process") {
		git.Config = append(git.Config, name[:strings.LastIndex(name, ".")]+".required=true")
	}
	if err := git.WithStdin(gitcmd.Join(deleted)).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return err
	}
	// Git would pass over a path that is outside a sparse checkout.
	known, err := git.List(ctx, "ls-files", "-z", "-t")
	isWritten := setOf(written)
	var skipped []string
	for _, entry := range known {
		if name, isSkipped := strings.CutPrefix(entry, "S "); isSkipped && isWritten[name] {
			skipped = append(skipped, name)
		}
	}
	if err := errors.Join(err, git.WithStdin(gitcmd.Join(skipped)).Run(ctx, "update-index", "--no-skip-worktree", "-z", "--stdin")); err != nil {
		return err
	}
	return git.WithStdin(gitcmd.Join(written)).Run(ctx, "update-index", "--add", "--replace", "-z", "--stdin")
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// signHead replaces the last commit with a signed one, if the operator signs theirs. That is made in their
// own checkout, from which their key and their program may be named.
func (s *Scratch) signHead(ctx context.Context) error {
	signs, err := s.Repo.Output(ctx, "config", "--type=bool", "--default=false", "commit.gpgsign")
	if signs != "true" {
		return err
	}
	described, err := s.git.Output(ctx, "log", "-1", "--no-show-signature", "--format=%T %P%n%B", "HEAD", "--")
	ids, message, _ := strings.Cut(described, "\n")
	if err := errors.Join(err, os.WriteFile(s.inGit("oyakata-message"), []byte(message), 0o600)); err != nil {
		return err
	}
	tree, parents, _ := strings.Cut(ids, " ")
	args := []string{"commit-tree", "-S", "-F", s.inGit("oyakata-message"), tree}
	for parent := range strings.FieldsSeq(parents) {
		args = append(args, "-p", parent)
	}
	signed, err := s.runLong(ctx, "signing", s.Repo.Git, nil, args...)
	if err != nil {
		return err
	}
	return s.git.Run(ctx, "update-ref", "HEAD", signed[strings.LastIndex(signed, "\n")+1:]) // warnings come before the id
}

package copies

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"oyakata/internal/phrase"
	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/userrepo"
)

// A copy has a repository of its own for each of the operator's, submodules included. It starts with
// their branches, HEAD and index, so their uncommitted edits are uncommitted there too.

// repoRecord describes one of the copy's repositories.
type repoRecord struct {
	Dir    string
	Config string
	// Extracted names the folder that it borrows objects from, if that is not the operator's repository.
	Extracted string
}

var privateFile = listing.Entry{Kind: listing.File, Perm: 0o644}

// makeRepos gives the copy new repositories. Any that it had are kept beside it.
func (t *openTask) makeRepos(ctx context.Context, dirs []string, attempt int) error {
	w, err := newWriter(ctx, t.folder(), false)
	if err != nil {
		return err
	}
	if err := mounts.RemoveAll(t.beside("index")); err != nil {
		return err
	}
	indexes, err := newWriter(ctx, t.beside("index"), false)
	if err != nil {
		return err
	}
	t.unregisterReleased(ctx)
	made := []repoRecord{}
	for i, dir := range dirs {
		r := t.repoAt(ctx, dir)
		there, err := t.objects.Find(t.Work.Tree + ":" + dir)
		if err != nil {
			return err
		}
		if r == nil || there.Type != "tree" {
			continue
		}
		git := path.Join(dir, ".git")
		if !w.blocked(git) {
			// This fails if there is none, or if it is the half-made one of an interrupted call.
			_ = os.Rename(w.at(git), t.beside(fmt.Sprintf("git-before-%d-%d", attempt, i)))
		}
		record, seed, err := t.seedOf(ctx, r, dir)
		if err = errors.Join(err, w.erase(git)); err == nil {
			err = writeSeed(w, indexes, git, seed)
		}
		if err != nil {
			return phrase.Errorf("copy the repository at %s: %w", r.Top, err)
		}
		made = append(made, record)
	}
	t.Repos, t.RepoBegan, t.copyRecord.ClassKey = made, t.Work, t.Settings.ClassKey
	return nil
}

func writeSeed(w, indexes *writer, git string, seed userrepo.Seed) error {
	for _, name := range []string{"objects/pack", "refs/heads", "refs/tags"} {
		if err := w.folder(path.Join(git, name), 0o755); err != nil {
			return err
		}
	}
	for name, content := range seed.Files {
		if err := w.file(path.Join(git, name), privateFile, strings.NewReader(content)); err != nil {
			return err
		}
	}
	for _, file := range seed.Index {
		name := path.Join(git, filepath.Base(file))
		if indexes.link(name, file) {
			continue
		}
		if err := copyWithTime(indexes, name, file); err != nil {
			return err
		}
	}
	return nil
}

// copyWithTime copies an index. Git trusts its record only for files older than itself, so the copy must
// not look newer.
func copyWithTime(w *writer, name, from string) error {
	file, err := os.Open(from)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return w.file(name, listing.Entry{Kind: listing.File, Perm: 0o644, Modified: info.ModTime().UnixNano()}, file)
}

// seedOf returns what a repository of the copy starts with. Where files are classified, it borrows
// nothing from the operator's.
func (t *openTask) seedOf(ctx context.Context, r *operatorRepo, dir string) (record repoRecord, seed userrepo.Seed, err error) {
	record.Dir = dir
	settings, err := r.settings()
	if err != nil {
		return record, seed, err
	}
	if t.Settings.ClassKey == "" {
		seed, err = r.Seed(ctx, settings)
	} else if record.Extracted, err = t.extract(ctx, r, dir); err == nil {
		seed, err = r.ExtractedSeed(ctx, settings, t.file("extracted", record.Extracted))
	}
	record.Config = seed.Files["config"]
	return record, seed, err
}

// extract returns the name of a folder that has a repository's objects without its classified files.
// Copies of one commit share it.
func (op *operation) extract(ctx context.Context, r *operatorRepo, dir string) (string, error) {
	head, err := r.Head(ctx)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("%.12x", sha256.Sum256([]byte(dir+"\x00"+head+"\x00"+op.ClassKey)))
	folder, draft := op.file("extracted", name), op.file("extracted", "draft")
	if exists(folder) {
		return name, nil
	}
	if err := mounts.RemoveAll(draft); err != nil {
		return "", err
	}
	if err := r.Extract(ctx, draft, head, func(file string) bool { return op.classified(path.Join(dir, file)) }); err != nil {
		return "", err
	}
	return name, os.Rename(draft, folder)
}

// recordHeads notes what the operator has committed, against which their uncommitted work is told.
func (t *openTask) recordHeads(ctx context.Context, dirs []string) (err error) {
	t.Heads, t.HooksPath = map[string]string{}, ""
	for _, dir := range dirs {
		r := t.repoAt(ctx, dir)
		if r == nil {
			continue
		}
		if t.Heads[dir], err = r.Head(ctx); err != nil {
			return err
		}
		if dir == "" {
			settings, _ := r.settings() // listing the files has read them already
			hooks := settings.Get("core.hookspath")
			if !filepath.IsAbs(hooks) {
				hooks = filepath.Join(t.top, hooks)
			}
			t.HooksPath = relative(t.top, hooks)
			t.GitCommands, t.HasFilter = settings.Commands()
		}
	}
	return nil
}

// lostHistory reports whether a repository of the operator's no longer has the commit that the copy began
// from, as after it was made anew.
func (t *openTask) lostHistory(ctx context.Context) bool {
	return slices.ContainsFunc(t.Repos, func(repo repoRecord) bool {
		r, head := t.repoAt(ctx, repo.Dir), t.Heads[repo.Dir]
		return repo.Extracted == "" && r != nil && head != "" && r.Run(ctx, "cat-file", "-e", head) != nil
	})
}

// repoOf returns the folder of the operator's innermost repository that held a path.
func (t *openTask) repoOf(name string) (dir string, ok bool) {
	for _, dir := range slices.Backward(append([]string{""}, listing.Parents(name)...)) {
		if _, ok := t.Heads[dir]; ok {
			return dir, true
		}
	}
	return "", false
}

// borrowed lists the object folders of each of the copy's repositories, by its folder. They are looked up
// each time, since the project may have moved.
func (t *openTask) borrowed(ctx context.Context) map[string][]workspace.Borrowed {
	all, count := map[string][]workspace.Borrowed{}, 0
	for _, repo := range t.Repos {
		var folders []string
		if repo.Extracted != "" {
			folders = []string{t.file("extracted", repo.Extracted, "objects")}
		} else if r := t.repoAt(ctx, repo.Dir); r != nil {
			folders = userrepo.ObjectFolders(r.Repo.Repo)
		}
		for _, from := range folders {
			count++
			all[repo.Dir] = append(all[repo.Dir], workspace.Borrowed{From: from, At: t.beside("objects", fmt.Sprint(count))})
		}
	}
	return all
}

// connectRepos tells each of the copy's repositories where a layout has its objects, and gives it its index.
func (t *openTask) connectRepos(ctx context.Context, layout workspace.Layout) error {
	w, err := newWriter(ctx, t.folder(), false)
	if err != nil {
		return err
	}
	for dir, folders := range t.borrowed(ctx) {
		git := path.Join(dir, ".git")
		if info, err := os.Lstat(w.at(git)); w.blocked(git) || err != nil || !info.IsDir() {
			continue // the worker has removed it
		}
		var alternates string
		for _, folder := range folders {
			if !hasView(layout) {
				folder.At = folder.From
			} else if err := os.MkdirAll(folder.At, 0o700); err != nil {
				return err
			}
			alternates += folder.At + "\n"
		}
		if err := w.file(path.Join(git, "objects/info/alternates"), privateFile, strings.NewReader(alternates)); err != nil {
			return err
		}
		indexes, _ := os.ReadDir(t.beside("index", git)) // a new repository has none
		for _, index := range indexes {
			if name := path.Join(git, index.Name()); layout != workspace.Layered && !w.has(name) {
				if err := copyWithTime(w, name, t.beside("index", name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func hasView(layout workspace.Layout) bool {
	return layout == workspace.Layered || layout == workspace.Mounted
}

// disarmRepos takes out of the repositories in the folder all that makes git run a program. The operator
// may go there, and their shell's prompt runs git.
func (t *openTask) disarmRepos(ctx context.Context, dirs []string) error {
	w, err := newWriter(ctx, t.folder(), false)
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		git := path.Join(dir, ".git")
		if info, err := os.Lstat(w.at(git)); err != nil || !info.IsDir() {
			if err := w.erase(git); err != nil {
				return err
			}
			continue
		}
		config := userrepo.Settings{}.Config()
		if i := slices.IndexFunc(t.Repos, func(r repoRecord) bool { return r.Dir == dir }); i >= 0 {
			config = t.Repos[i].Config
		}
		err := w.file(path.Join(git, "config"), privateFile, strings.NewReader(config))
		for _, name := range []string{"hooks", "commondir", "config.worktree", "modules"} {
			err = errors.Join(err, w.erase(path.Join(git, name)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// workerHasCommitted reports whether any of the copy's repositories may have commits of its own. Git
// makes its logs when a ref first moves.
func (t *openTask) workerHasCommitted() bool {
	earlier, _ := filepath.Glob(filepath.Join(globEscapes.Replace(t.beside()), "git-before-*", "logs"))
	return len(earlier) > 0 || slices.ContainsFunc(t.Repos, func(r repoRecord) bool {
		return exists(filepath.Join(t.folder(), r.Dir, ".git", "logs"))
	})
}

// refsSetAside names the refs at which the worker may have put work that is not in its files: a stash, and
// each branch that it committed on and then left. It reads git's logs, and runs nothing in those repositories.
func (t *openTask) refsSetAside() (names []string) {
	root, err := os.OpenRoot(t.folder())
	if err != nil {
		return nil
	}
	defer func() { _ = root.Close() }()
	for _, repo := range t.Repos {
		git := path.Join(repo.Dir, ".git")
		logs := path.Join(git, "logs")
		if info, err := root.Lstat(path.Join(logs, "refs")); err != nil || !info.IsDir() {
			continue
		}
		head := readStart(root, path.Join(git, "HEAD"))
		_ = fs.WalkDir(root.FS(), path.Join(logs, "refs"), func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil //nolint:nilerr // a log that cannot be read names nothing
			}
			ref, log := under(logs, file), readStart(root, file)
			isStash := ref == "refs/stash" && log != ""
			wasLeft := strings.Contains(log, "\tcommit") && head != "ref: "+ref+"\n"
			if isStash || wasLeft {
				names = append(names, path.Join(git, ref))
			}
			return nil
		})
	}
	return names
}

// readStart returns the start of a file that a worker controls, or "" if that cannot be read at once.
func readStart(root *os.Root, name string) string {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(file, 64<<10))
	return string(data)
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

package copies

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oyakata/internal/text"
	"oyakata/internal/workspace/store"
	"oyakata/internal/workspace/userrepo"
)

// A worker may commit in its copy. Those commits cannot be taken as they are: they may have swept up the
// operator's uncommitted work, and their repository is the worker's to tamper with. So each is stored as a
// message and a state of the files, from which a commit is made anew.

const (
	maxWorkerCommits = 100
	maxMessage       = 16 << 10
	// readCommitsTimeout bounds the reading of a repository in which a worker may have put anything.
	readCommitsTimeout = 30 * time.Second
)

// workerCommit is one commit of the worker's.
type workerCommit struct {
	Message string
	// The change leads from the files that the task began with to those that this commit left.
	treeChange
	// Repo is the RepoBegan of the repository that it was made in.
	Repo string
}

// saveWorkerCommits brings Commits up to date. If the repository cannot be read, the task counts as having
// made none there: its files are saved either way.
func (t *openTask) saveWorkerCommits(ctx context.Context) {
	if t.ReadOnly || t.Repos == nil || !exists(filepath.Join(t.folder(), ".git", "logs")) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readCommitsTimeout)
	defer cancel()
	t.Commits = slices.DeleteFunc(t.Commits, func(c workerCommit) bool { return c.Repo == t.RepoBegan.Commit })
	if found, err := t.readWorkerCommits(ctx); err == nil {
		t.Commits = append(t.Commits, found...)
	}
}

func (t *openTask) readWorkerCommits(ctx context.Context) (commits []workerCommit, err error) {
	r, tip := t.repoAt(ctx, ""), t.headOfCopy()
	top := slices.IndexFunc(t.Repos, func(repo repoRecord) bool { return repo.Dir == "" })
	if r == nil || tip == "" || top < 0 || t.RepoBegan.Tree == "" {
		return nil, nil
	}
	// The worker may have listed other repositories to borrow objects from.
	if err := t.connectRepos(ctx, t.Layout); err != nil {
		return nil, err
	}
	began, folders := t.Heads[""], []string{filepath.Join(t.folder(), ".git", "objects")}
	if extracted := t.Repos[top].Extracted; extracted != "" {
		head, err := os.ReadFile(t.file("extracted", extracted, "head"))
		if err != nil {
			return nil, err
		}
		began, folders = string(head), append(folders, t.file("extracted", extracted, "objects"))
	}
	reader := r.Borrowing(folders...)
	found, err := reader.CommitsAfter(ctx, began, tip, maxWorkerCommits)
	if err != nil {
		return nil, err
	}
	changed, err := t.store.Changes(ctx, t.Begin.Tree, t.Work.Tree)
	if err != nil {
		return nil, err
	}
	for _, c := range found {
		tree, err := t.filesAfter(ctx, reader, began, c.ID, store.Paths(changed))
		if err != nil {
			return nil, err
		}
		commits = append(commits, workerCommit{text.Head(c.Message, maxMessage), treeChange{t.Begin.Tree, tree}, t.RepoBegan.Commit})
	}
	return commits, nil
}

// filesAfter returns the files that the copy's repository began with, as the commits from began to commit
// have left those among paths.
func (t *openTask) filesAfter(ctx context.Context, r userrepo.Repo, began, commit string, paths []string) (tree string, err error) {
	if began == "" {
		if began, err = r.EmptyTree(ctx); err != nil {
			return "", err
		}
	}
	changes, err := store.Store{Git: r.Git}.Changes(ctx, began, commit)
	if err != nil {
		return "", err
	}
	objects := r.Objects(ctx)
	defer objects.Close()
	tree, err = t.store.Edit(ctx, t.RepoBegan.Tree, func(e *store.Editor) {
		for _, c := range changes {
			if _, lands := slices.BinarySearch(paths, c.Path); !lands {
				continue
			}
			if stored, _ := t.objects.Find(c.New.ID); !c.New.Exists() || stored.ID != "" { // otherwise it is copied
				e.Set(c.Path, c.New)
			} else if object, _ := objects.Find(c.New.ID); object.Type == "blob" { // otherwise a later commit brings the file
				_ = objects.Read(c.New.ID, func(content io.Reader) error { // the Editor keeps the error
					e.Stream(c.Path, c.New.Mode, object.Size, content)
					return nil
				})
			}
		}
	})
	if err != nil {
		return "", err
	}
	return t.keepLineEndings(ctx, t.RepoBegan.Tree, tree)
}

var objectID = text.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// headOfCopy returns the commit that the copy's repository has checked out, or "". It runs nothing there.
func (t *openTask) headOfCopy() string {
	root, err := os.OpenRoot(t.folder())
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }()
	if info, err := root.Lstat(".git/objects"); err != nil || !info.IsDir() {
		return ""
	}
	head := strings.TrimSpace(readStart(root, ".git/HEAD"))
	if ref, isBranch := strings.CutPrefix(head, "ref: "); isBranch {
		head = strings.TrimSpace(readStart(root, ".git/"+ref))
		for line := range strings.Lines(readStart(root, ".git/packed-refs")) {
			if id, isPacked := strings.CutSuffix(line, " "+ref+"\n"); isPacked && head == "" {
				head = id
			}
		}
	}
	if !objectID().MatchString(head) {
		return ""
	}
	return head
}

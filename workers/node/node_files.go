package node

import (
	"context"
	"errors"
	"os"
	"time"

	"oyakata/internal/sandbox/mounts"
	"oyakata/internal/workspace/parcel"
	"oyakata/policy"
	"oyakata/workers"
)

// openFolder returns one of the task's folders on the node, and the repository that tracks it.
func (r *localRun) openFolder(name string) (*parcel.Repo, parcel.Folder, error) {
	folder := parcel.Folder{Dir: r.taskPath(name), KeepIndex: true}
	switch confine := r.Assignment.Confine; {
	case name == outputFolder:
		folder.Also = everyFile
	case confine != nil && len(confine.Own) > 0: // git usually ignores a class's files
		folder.Also = policy.Rules{Root: folder.Dir, Classes: []policy.Class{{Paths: confine.Own}}}.Classified
	}
	repo, err := parcel.Open(r.taskPath(name+".git"), r.node.Env)
	return repo, folder, err
}

// downloadFolders makes the task's folders hold what the hub sent.
func (r *localRun) downloadFolders(ctx context.Context) error {
	_ = touch(r.taskPath("")) // a new task has no folder yet
	for _, sent := range r.Assignment.Folders {
		if err := r.downloadFolder(ctx, sent); err != nil {
			return err
		}
	}
	return save(r.path(preparedFile), true)
}

func (r *localRun) downloadFolder(ctx context.Context, sent shipment) error {
	if r.Assignment.startsAfresh() {
		if err := errors.Join(mounts.RemoveAll(r.taskPath(sent.Folder)), mounts.RemoveAll(r.taskPath(scratchFolder))); err != nil {
			return err
		}
	}
	repo, folder, err := r.openFolder(sent.Folder)
	if err != nil {
		return err
	}
	n := r.node
	if sent.Base != "" {
		bundle := n.path(basesFolder, sent.Base)
		if missing := touch(bundle) != nil; missing {
			if err := n.download(ctx, n.channel, baseObject(sent.Base), bundle); err != nil {
				return err
			}
		}
		if err := errors.Join(repo.Unbundle(ctx, bundle), repo.SetRef("base", sent.Base)); err != nil {
			return err
		}
	}
	if sent.Commit != sent.Base {
		bundle := r.path("out.bundle")
		if err := n.download(ctx, n.channel, sentObject(sent.Commit, r.Run), bundle); err != nil {
			return err
		}
		if err := errors.Join(repo.Unbundle(ctx, bundle), os.Remove(bundle)); err != nil {
			return err
		}
	}
	return repo.CheckOut(ctx, folder, sent.Commit, sent.Folder == workFolder)
}

// touch marks a file as just used, so that prune keeps it.
func touch(path string) error { return os.Chtimes(path, time.Now(), time.Now()) }

// bundleChanges writes what has changed in a folder to a bundle, and adds the change to the ending,
// with the names of what stays here.
func (r *localRun) bundleChanges(ctx context.Context, sent shipment, e *ending) error {
	onlyReads := r.Assignment.Phase.Name == workers.PhaseWork && r.Assignment.Delegation.Access == "read"
	if onlyReads && sent.Folder == workFolder { // it could write its copy, but keeps nothing
		return nil
	}
	repo, folder, err := r.openFolder(sent.Folder)
	if err != nil {
		return err
	}
	tree, err := repo.Snapshot(ctx, folder)
	if err != nil {
		return err
	}
	if sent.Folder == workFolder {
		ignored, err := repo.Ignored(ctx, folder)
		if err != nil {
			return err
		}
		e.Outcome.LeftOut = boundNames(ignored)
	}
	if tree == sent.Tree {
		return nil
	}
	commit, err := repo.Commit(ctx, tree, sent.Commit)
	if err != nil {
		return err
	}
	if err := repo.SetRef("back", commit); err != nil {
		return err
	}
	if err := repo.Bundle(ctx, r.path(sent.Folder+".bundle"), "back", sent.Commit); err != nil {
		return err
	}
	e.Changes = append(e.Changes, change{sent.Folder, sent.Commit, commit})
	return nil
}

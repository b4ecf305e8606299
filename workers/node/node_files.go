package node

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"oyakata/internal/workspace/parcel"
	"oyakata/policy"
	"oyakata/workers"
)

func (j *job) folder(name string) (*parcel.Repo, parcel.Folder, error) {
	f := parcel.Folder{Dir: j.inTask(name), Lasting: true}
	if c := j.Assignment.Confine; name == outputFolder {
		f.Also = func(string) bool { return true }
	} else if c != nil && len(c.Own) > 0 { // a class's files are usually ignored
		f.Also = policy.Rules{Root: f.Dir, Classes: []policy.Class{{Paths: c.Own}}}.Classified
	}
	repo, err := parcel.Open(j.inTask(name+".git"), j.Env)
	return repo, f, err
}

// prepare makes the task's folders hold what the hub sent.
func (j *job) prepare(ctx context.Context) error {
	if workers.Begun(j.dir) { // it has been stopped meanwhile
		return nil
	}
	now := time.Now()
	_ = os.Chtimes(j.inTask(""), now, now)
	for _, s := range j.Assignment.Folders {
		if !j.Assignment.FollowUp && j.Assignment.Resume == "" {
			if err := os.RemoveAll(j.inTask(s.Folder)); err != nil {
				return err
			}
		}
		repo, f, err := j.folder(s.Folder)
		if base := j.path("bases", s.Base); err == nil && s.Base != "" {
			if os.Chtimes(base, now, now) != nil {
				err = j.download(ctx, j.channel, baseObject(s.Base), base)
			}
			if err == nil {
				err = errors.Join(repo.Unbundle(ctx, base), repo.Keep("base", s.Base))
			}
		}
		if own := j.file("out.bundle"); err == nil && s.Commit != s.Base {
			if err = j.download(ctx, j.channel, outObject(s.Commit, j.Run), own); err == nil {
				err = errors.Join(repo.Unbundle(ctx, own), os.Remove(own))
			}
		}
		if err == nil {
			err = repo.CheckOut(ctx, f, s.Commit, s.Folder == workFolder)
		}
		if err != nil {
			return err
		}
	}
	return save(j.file(preparedFile), true)
}

// collect adds what has changed in a folder to the ending.
func (j *job) collect(ctx context.Context, s shipment, e *ending) error {
	repo, f, err := j.folder(s.Folder)
	if err != nil {
		return err
	}
	tree, err := repo.Snapshot(ctx, f)
	if err != nil || tree == s.Tree {
		return err
	}
	commit, err := repo.Commit(ctx, tree, s.Commit)
	if err == nil {
		err = cmp.Or(repo.Keep("back", commit), repo.Bundle(ctx, j.file(s.Folder+".bundle"), "back", s.Commit))
	}
	if err == nil {
		e.Changes = append(e.Changes, change{s.Folder, s.Commit, commit})
	}
	return err
}

package copies

import (
	"context"
	"errors"
	"slices"
	"strings"

	"oyakata/internal/workspace"
	"oyakata/internal/workspace/gitcmd"
	"oyakata/internal/workspace/store"
)

// The operator's uncommitted work has no other copy, and many git commands take it out of a task's files:
// checkout, reset, stash, clean. The files alone cannot say whether the worker meant that. So this file
// finds the changes that undo such work, as opposed to editing it, and those never land unnamed.

// maxCompared bounds a file whose lines are compared. A larger one counts as binary.
const maxCompared = 4 << 20

// reverts returns the paths at which changes undo, delete or overwrite the operator's uncommitted work.
func (t *openTask) reverts(ctx context.Context, changes []store.Change) (paths []string, err error) {
	j := &revertJudge{openTask: t, ctx: ctx, committed: map[string]*gitcmd.Objects{}}
	defer func() {
		for _, objects := range j.committed {
			objects.Close()
		}
	}()
	for _, c := range changes {
		if c.Renamed != nil && !c.New.Exists() {
			c.New = c.Renamed.New // the work may live on under the new name
		}
		if c.Old.ID == c.New.ID {
			continue
		}
		reverted, err := j.judge(c)
		if err != nil {
			return nil, err
		}
		if reverted {
			paths = append(paths, c.Path)
		}
		if len(paths) == workspace.MaxNames {
			break
		}
	}
	return paths, nil
}

type revertJudge struct {
	*openTask
	ctx       context.Context
	committed map[string]*gitcmd.Objects // of the operator's repositories, by folder
	// filterHangs says that one of the operator's filters has timed out. No other file waits for it, since
	// the project is locked meanwhile.
	filterHangs bool
}

// version is one side of a file.
type version struct {
	id     string // empty if there is no such file
	text   string
	isText bool
}

func (v version) same(other version) bool {
	return v.id == other.id || v.id != "" && other.id != "" && v.text != "" && v.text == other.text
}

func (j *revertJudge) stored(name string) (v version, err error) {
	if name == "" {
		return version{isText: true}, nil
	}
	object, err := j.objects.Find(name)
	if err == nil {
		v.id = object.ID
		v.text, v.isText, err = j.objects.Text(name, maxCompared)
	}
	return v, err
}

// judge decides one change. Its Old is what the task was given.
func (j *revertJudge) judge(c store.Change) (bool, error) {
	dir, inGit := j.repoOf(c.Path)
	if !inGit { // nothing is committed, so only a deletion can be told from an edit
		return !c.New.Exists() && !j.landedItself(c.Path), nil
	}
	committed, err := j.committedVersion(dir, c)
	if err != nil || committed.id == c.Old.ID {
		return false, err
	}
	given, err := j.stored(c.Old.ID)
	if err != nil || given.same(committed) {
		return false, err
	}
	worker, err := j.stored(c.New.ID)
	if err != nil {
		return false, err
	}
	operator, err := j.operatorsVersion(c.Path, committed)
	if err != nil {
		return false, err
	}
	wiped := worker.id == "" || worker.same(committed)
	switch {
	case operator.same(committed): // only tasks have changed it, and a later task may rewrite their work
		return wiped && !j.landedItself(c.Path), nil
	case wiped, given.id == "", !given.isText, !worker.isText, !committed.isText:
		return true, nil
	}
	return j.dropsLines(c.Path, committed.text, operator.text, given.text, worker.text)
}

// dropsLines reports whether the worker's text lacks most of the operator's lines, or has one of their
// edits back as it was. Git replaces whole files, so a file that has the rest of those lines was edited.
func (j *revertJudge) dropsLines(path, committed, operator, given, worker string) (bool, error) {
	own := ownLines(operator, committed)
	own = without(own, strings.Join(without(own, given), "\n")) // an earlier task has edited these
	if slices.Contains(j.Conflicts.Marked, path) {              // and the worker was asked to choose among these
		shown, _, err := j.objects.Text(j.Merged+":"+path, maxText)
		if err != nil {
			return false, err
		}
		own = without(own, strings.Join(markedRegion().FindAllString(shown, -1), "\n"))
	}
	lost := without(own, worker)
	if 2*len(lost) > len(own) && !keepsMostWords(lost, ownLines(worker, given+"\n"+committed)) {
		return true, nil
	}
	// If an edit is back as it was committed, merging the edits in again alters the worker's text.
	merged, err := j.mergeTexts(j.ctx, worker, committed, given, "--ours")
	return merged != worker, err
}

// committedVersion returns a file as the operator's HEAD had it when the task began. One that cannot be
// read counts as missing, so that all of the file counts as uncommitted.
func (j *revertJudge) committedVersion(dir string, c store.Change) (version, error) {
	missing := version{isText: true}
	r, head, name := j.repoAt(j.ctx, dir), j.Heads[dir], under(dir, c.Path)
	if r == nil || head == "" {
		return missing, nil
	}
	if j.committed[dir] == nil {
		j.committed[dir] = r.Objects(j.ctx)
	}
	if commit, _ := j.committed[dir].Find(head); commit.ID == "" { // the repository has been made anew
		head = "HEAD"
	}
	object, err := j.committed[dir].Find(head + ":" + name)
	if err != nil || object.Type != "blob" {
		return missing, j.ctx.Err()
	}
	v := version{id: object.ID}
	if object.ID == c.Old.ID || object.Size > maxCompared || j.filterHangs {
		return v, nil
	}
	// The store has files as they are on the disk, which the operator's filters and line endings decide.
	if v.text, err = r.CheckedOut(j.ctx, head, name); err == nil {
		v.isText = !strings.Contains(v.text, "\x00")
	}
	j.filterHangs = errors.Is(err, context.DeadlineExceeded)
	return v, j.ctx.Err()
}

// landedItself reports whether one of the task's own landings changed a file.
func (j *revertJudge) landedItself(path string) bool {
	return slices.ContainsFunc(j.Landed, func(change landedChange) bool {
		before, _ := j.objects.Find(change.From + ":" + path) // if the store fails, so does the landing
		after, _ := j.objects.Find(change.To + ":" + path)
		return before.ID != after.ID
	})
}

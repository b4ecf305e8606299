package copies

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"oyakata/internal/api"
	"oyakata/internal/workspace/committer"
	"oyakata/internal/workspace/listing"
	"oyakata/internal/workspace/store"
)

// A task's change is made to files that have the operator's uncommitted work in them. To commit it alone,
// it is merged into the files as the target's last commit has them.

// Contribution is one task's part in some commits.
type Contribution struct {
	Task Task
	// Message is for the changes that its worker has not committed.
	Message string
	// Squash makes one commit with Message, whatever its worker has committed.
	Squash bool
}

// madeCommit records that a change of the task's is in a commit of the operator's repository.
type madeCommit struct {
	treeChange
	Commit, Branch string
	// WorkerCommits counts those of the worker's commits that it covers.
	WorkerCommits int
}

// draft is a commit that has yet to be made.
type draft struct {
	task    Task
	message string
	tree    string
	// isRest says that it holds what the worker has not committed.
	isRest bool
	// completes lists the changes that are wholly committed once this is.
	completes []madeCommit
}

// CommitPlan is the commits that would bring some tasks' changes to a target.
type CommitPlan struct {
	project *Project
	target  committer.Target
	tip     string // the target's files
	drafts  []draft
	last    Task
	// Hooks names the operator's hooks that the commits would run.
	Hooks []string

	scratch *committer.Scratch
	dir     string
	byHooks treeChange // what hooks have changed in the commits
	made    map[string][]madeCommit
}

// PlanCommits works out the commits for some tasks' changes, oldest task first, and changes nothing. They go
// on the operator's HEAD, or on a branch that is new or has only ever had tasks' commits added. Changes that
// are there already need none.
func (p *Project) PlanCommits(ctx context.Context, branch string, parts []Contribution) (plan *CommitPlan, err error) {
	plan = &CommitPlan{project: p, last: parts[len(parts)-1].Task}
	err = p.modify(ctx, func(op *operation) (err error) {
		if plan.target, err = op.commitTarget(ctx, branch); err != nil {
			return err
		}
		if _, plan.Hooks, err = committer.Hooks(ctx, plan.target.Repo); err != nil {
			return err
		}
		var units []commitUnit
		for _, part := range parts {
			t, err := op.open(part.Task)
			if err == nil {
				err = t.checkTop()
			}
			if err != nil {
				return err
			}
			units = append(units, t.commitUnits(ctx, part, plan.target)...)
		}
		if err := op.snapshot(ctx); err != nil {
			return err
		}
		if plan.tip, err = op.committedFiles(ctx, plan.target, units); err != nil {
			return err
		}
		for _, unit := range units {
			if err := plan.add(ctx, op, unit); err != nil {
				return err
			}
		}
		return nil
	})
	return plan, err
}

func (op *operation) commitTarget(ctx context.Context, branch string) (target committer.Target, err error) {
	r := op.repoAt(ctx, "")
	switch {
	case r == nil:
		return target, api.Errorf(api.Conflict, "the project is in no git repository: run `git init` and commit its files, or accept the task without a commit")
	case branch == "":
		return committer.Head(ctx, r.Repo)
	}
	if target, err = committer.Branch(ctx, r.Repo, branch); err != nil || !target.Exists {
		return target, err
	}
	var own ownBranches
	if err := readJSON(op.ownBranchesFile(), &own); err != nil || slices.Contains(own[branch], target.Tip) {
		return target, err
	}
	return target, api.Errorf(api.Conflict, "branch %s exists already, and its last commit is not a task's: name a new branch", branch)
}

// commitUnit is one change of a task's: one that has landed, or the one that is pending.
type commitUnit struct {
	Contribution
	// whole is all of the change, and treeChange is the part of it that the target lacks.
	whole madeCommit
	treeChange
	commits []workerCommit
}

// commitUnits returns what the target lacks of the task's changes.
func (t *openTask) commitUnits(ctx context.Context, part Contribution, target committer.Target) (units []commitUnit) {
	changes := slices.Clone(t.Landed)
	if !t.Settled && t.Work.Commit != "" {
		changes = append(changes, landedChange{Own: treeChange{t.Begin.Tree, t.Work.Tree}, Commits: t.Commits})
	} else if len(changes) == 0 {
		changes = t.Undone
	}
	for _, change := range changes {
		own := cmp.Or(change.Own, change.treeChange)
		unit := commitUnit{part, madeCommit{treeChange: own, WorkerCommits: len(change.Commits)}, own, change.Commits}
		for _, made := range t.Made {
			if made.From == own.From && target.Repo.Contains(ctx, target.Tip, made.Commit) {
				unit.From, unit.commits = made.To, change.Commits[min(made.WorkerCommits, len(change.Commits)):]
			}
		}
		if part.Squash {
			unit.commits = nil
		}
		if unit.From != unit.To {
			units = append(units, unit)
		}
	}
	return units
}

// tree names the files as the target would have them, together with those that git does not track.
func (plan *CommitPlan) tree() string {
	if len(plan.drafts) == 0 {
		return plan.tip
	}
	return plan.drafts[len(plan.drafts)-1].tree
}

// add plans the commits of one unit: its worker's own, and then one for the rest.
func (plan *CommitPlan) add(ctx context.Context, op *operation, unit commitUnit) error {
	before := plan.tree()
	after, err := op.applied(ctx, before, []treeChange{unit.treeChange})
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		return op.entangled(ctx, before, unit.treeChange, conflict.Files)
	}
	if err != nil || after == before {
		return err
	}
	changes, err := op.store.Changes(ctx, unit.From, unit.To)
	if err != nil {
		return err
	}
	skipped := "" // the messages of commits that could not be made alone
	for _, commit := range unit.commits {
		if unit.From != unit.whole.From {
			commit.From = unit.From
		}
		tree, err := op.afterWorkerCommit(ctx, before, commit, store.Paths(changes))
		switch {
		case err != nil:
			return err
		case tree == "":
			skipped += "\n\n" + commit.Message
		case tree != plan.tree():
			plan.drafts = append(plan.drafts, draft{task: unit.Task, message: commit.Message + skipped, tree: tree})
			skipped = ""
		}
	}
	if after != plan.tree() {
		plan.addRest(draft{task: unit.Task, message: unit.Message + skipped, tree: after, isRest: true})
	}
	last := &plan.drafts[len(plan.drafts)-1]
	last.completes = append(last.completes, unit.whole)
	return nil
}

// addRest adds a draft, or puts it in place of the last if that is the same task's and has the same message.
func (plan *CommitPlan) addRest(rest draft) {
	if n := len(plan.drafts) - 1; n >= 0 && plan.drafts[n].isRest && plan.drafts[n].task.Name == rest.task.Name && plan.drafts[n].message == rest.message {
		plan.drafts[n].tree = rest.tree
		return
	}
	plan.drafts = append(plan.drafts, rest)
}

// afterWorkerCommit returns a tree with a worker's commit merged into it, or "" if that cannot be done
// cleanly. Only the paths that the task changes in the end are taken, since the diff shows no others.
func (op *operation) afterWorkerCommit(ctx context.Context, tree string, commit workerCommit, paths []string) (string, error) {
	changes, err := op.store.Changes(ctx, commit.From, commit.To)
	if err != nil {
		return "", err
	}
	commit.To, err = op.store.Edit(ctx, commit.To, func(e *store.Editor) {
		for _, c := range changes {
			if _, lands := slices.BinarySearch(paths, c.Path); !lands {
				e.Set(c.Path, c.Old)
			}
		}
	})
	if err == nil {
		err = op.checkResolved(ctx, commit.treeChange)
	}
	if err == nil {
		tree, err = op.applied(ctx, tree, []treeChange{commit.treeChange})
	}
	if _, isConflict := errors.AsType[*ConflictError](err); isConflict {
		return "", nil
	}
	return tree, err
}

// committedFiles returns the last snapshot, with each file that git tracks, or that a task has changed, as the
// target has it. Files are as they would be on the disk.
func (op *operation) committedFiles(ctx context.Context, target committer.Target, units []commitUnit) (string, error) {
	given, err := op.givenFiles(ctx, units)
	if err != nil {
		return "", err
	}
	r, committed := target.Repo, map[string]store.Item{}
	var names []string
	if target.Tip != "" {
		all, err := store.Store{Git: r.Git}.Files(ctx, target.Tip)
		if err != nil {
			return "", err
		}
		for _, c := range all {
			committed[c.Path] = c.New
		}
		// Git may be told to overlook a file's edits, so the units' files are looked at whatever it says.
		if names, err = r.List(ctx, "diff", "--name-only", "-z", "--no-renames", "--no-relative", "--ignore-submodules", target.Tip, "--"); err != nil {
			return "", err
		}
	}
	// Git does not track the files that other tasks have added, but the target lacks those too.
	added, err := op.store.List(ctx, "log", "--first-parent", "--grep=^"+landingSubject, "--diff-filter=A", "--no-renames", "--name-only", "--format=", "-z", op.chain.Commit, "--")
	if err != nil {
		return "", err
	}
	for _, name := range added {
		if !committed[name].Exists() && !op.inNestedRepo(ctx, name) {
			names = append(names, name)
		}
	}
	for name := range given {
		names = append(names, name)
	}
	var failure error
	tree, err := op.store.Edit(ctx, op.chain.Tree, func(e *store.Editor) {
		for _, name := range sorted(names) {
			if failure == nil && !op.excluded(name) {
				failure = op.setCommitted(ctx, e, target, name, committed[name], given[name])
			}
		}
	})
	return tree, cmp.Or(failure, err)
}

// givenFiles returns each file that the units change, as the first that does so found it.
func (op *operation) givenFiles(ctx context.Context, units []commitUnit) (map[string]store.Item, error) {
	given := map[string]store.Item{}
	for _, unit := range slices.Backward(units) {
		changes, err := op.store.Changes(ctx, unit.From, unit.To)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			given[c.Path] = c.Old
			if op.inNestedRepo(ctx, c.Path) {
				return nil, api.Errorf(api.Conflict, "it changes %s, which is in a submodule or another repository: accept it without a commit, and commit there yourself", c.Path)
			}
		}
	}
	return given, nil
}

func (op *operation) inNestedRepo(ctx context.Context, name string) bool {
	return slices.ContainsFunc(listing.Parents(name), func(dir string) bool { return op.repoAt(ctx, dir) != nil })
}

// setCommitted puts a committed file in a tree. If git takes the given file for that one, it is used as it
// is, whatever filters or line endings stand between the two.
func (op *operation) setCommitted(ctx context.Context, e *store.Editor, target committer.Target, name string, committed, given store.Item) error {
	if !committed.Exists() || committed.ID == given.ID {
		e.Set(name, committed)
		return nil
	}
	if given.Exists() && given.Mode != store.ModeLink {
		id, err := op.committedID(ctx, target, name, given)
		if id == committed.ID {
			e.Set(name, store.Item{Mode: committed.Mode, ID: given.ID})
			return nil
		}
		if err != nil {
			return err
		}
	}
	content, err := target.Repo.CheckedOut(ctx, target.Tip, name)
	e.Write(name, committed.Mode, []byte(content))
	return err
}

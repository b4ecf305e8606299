package orchestrator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/outbox"
	"oyakata/internal/text"
	"oyakata/internal/worktree"
	"oyakata/policy"
	"oyakata/workers"
)

// maxDiff bounds what is kept in memory of one patch.
const maxDiff = 32 << 20

// tree names a task's n-th worktree. The trace id keeps its refs apart from those of other boards
// on the same repository.
func (o *Orchestrator) tree(t *bulletin.Task, n int) worktree.Tree {
	return worktree.Tree{Name: fmt.Sprintf("task-%d-%.8s-%d", t.ID, t.TraceID, n), Dir: o.opts.State.Tree(t.ID, n)}
}

// workDir returns where a task runs, with its dependencies' changes in it.
func (o *Orchestrator) workDir(t *bulletin.Task) (string, error) {
	if t.Workspace != api.Worktree {
		return o.opts.Root, nil
	}
	ancestors, err := o.board.UnmergedAncestors(t.ID)
	if err != nil {
		return "", err
	}
	var after []worktree.Tree
	for _, needed := range ancestors {
		if needed.State == api.Done {
			after = append(after, o.tree(&needed, needed.Tree))
		}
	}
	if t.Tree > 1 {
		_ = o.git.Remove(o.ctx, o.tree(t, t.Tree-1), false) // only to free the disk; gc tries again
	}
	dir, err := o.git.Ensure(o.ctx, o.tree(t, t.Tree), after)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		err = fmt.Errorf("the changes of the tasks that it depends on conflict, with each other or with the project, in %s: accept those tasks, resolve the conflict with a reply, then retry this one", listSome(conflict.Files))
	}
	return dir, err
}

// refresh brings the operator's present files into a worktree whose accept was refused, and returns
// those that the worker must resolve.
func (o *Orchestrator) refresh(t *bulletin.Task, a bulletin.Attempt) ([]string, error) {
	if !t.Conflicted || a.FollowUp == "" {
		return nil, nil
	}
	return o.git.Refresh(o.ctx, o.tree(t, t.Tree), a.N)
}

// saveWork puts whatever a worker left in its worktree under a ref, however it ended.
func (o *Orchestrator) saveWork(a bulletin.Attempt, e *ending) error {
	t, err := o.board.Task(a.TaskID)
	if err != nil || t.Workspace != api.Worktree {
		return err
	}
	tree := o.tree(t, t.Tree)
	saved, err := o.git.Save(o.ctx, tree, a.N)
	if err != nil {
		saved.Changed = true
		e.Reason = cmp.Or(e.Reason, api.ReasonError)
		e.Error = strings.TrimSpace(fmt.Sprintf("its work could not be saved under a ref, and is still in %s: %v\n%s", tree.Dir, err, e.Error))
	}
	e.saved = &saved
	return o.ctx.Err()
}

// discardCheckOutput is no condition of the ending: at worst a follow-up sees a stray file.
func (o *Orchestrator) discardCheckOutput(a bulletin.Attempt) {
	if t, err := o.board.Task(a.TaskID); err == nil && t.Workspace == api.Worktree {
		if err := o.git.Discard(o.ctx, o.tree(t, t.Tree)); err != nil {
			o.opts.Log.Warn().Err(err).Int64("task_id", t.ID).Msg("cannot remove what the check wrote")
		}
	}
}

// Accept takes a task's work. It merges a worktree's changes into the operator's files, all or
// nothing; it closes a ticket; and it makes a task that needs review done, recording by whom.
func (o *Orchestrator) Accept(caller api.Caller, id int64) (api.Task, error) {
	if err := o.allow(caller, policy.Direct, "accept tasks"); err != nil {
		return api.Task{}, err
	}
	o.workspaces.Lock()
	defer o.workspaces.Unlock()
	t, err := o.board.Task(id)
	if err != nil {
		return api.Task{}, err
	}
	if err := o.acceptable(caller, t); err != nil {
		return api.Task{}, o.noteRefusal(caller, id, "", err)
	}
	merged, err := o.merge(t)
	if err != nil {
		return api.Task{}, err
	}
	return o.direct(caller, "accept tasks", id, func(c *change, _ *bulletin.Task) error {
		for _, id := range merged {
			if err := c.markMerged(id); err != nil {
				return err
			}
		}
		t, err := c.Task(id)
		if err == nil && merged != nil {
			err = c.audit(caller, t, api.AuditRow{Action: api.AuditMerge, Detail: t.Ref})
		}
		if err != nil || t.State == api.Done && merged == nil && (!t.ToRelease || caller.Role != api.Operator) {
			return err
		}
		return c.accepted(caller, t)
	})
}

func (o *Orchestrator) acceptable(caller api.Caller, t *bulletin.Task) error {
	switch {
	case t.State == api.Done, t.State == api.NeedsReview, t.State == api.Cancelled && t.Unmerged, t.State == api.Running && t.Kind == api.Ticket:
		if err := policy.Accept(caller, t.Task, o.settings.Load().Recovery[string(api.ReasonValidation)] == actionEscalate); err != nil {
			return err
		}
		return o.checkFoundations(t)
	case t.State == api.Queued && t.Kind == api.Ticket:
		return api.Errorf(api.Conflict, "task %d still waits for the tasks that it depends on: finish those first, or cancel it", t.ID)
	}
	return api.Errorf(api.Conflict, "task %d is %s, and has no work to accept", t.ID, t.State)
}

// checkFoundations refuses work that carries a dependency's changes which that task has since taken
// back or redone. Once its later work has been merged, git tells the two apart.
func (o *Orchestrator) checkFoundations(t *bulletin.Task) error {
	for _, used := range t.BuiltOn {
		now, err := o.board.Task(used.Task)
		if err != nil && api.CodeOf(err) != api.NotFound {
			return err
		}
		if err != nil || !t.Unmerged || now.Tree == used.Tree && (now.Attempts == used.Attempt || now.Merged) {
			continue
		}
		remedy := fmt.Sprintf("retry task %d", t.ID)
		if now.Tree == used.Tree && now.Unmerged {
			remedy = fmt.Sprintf("accept task %d first, or %s", now.ID, remedy)
		}
		return api.Errorf(api.Conflict, "task %d was built on an earlier run of task %d, and would bring that back: %s", t.ID, now.ID, remedy)
	}
	return nil
}

// merge returns the ids of the tasks whose changes have now reached the operator's files.
func (o *Orchestrator) merge(t *bulletin.Task) ([]int64, error) {
	if !t.Unmerged {
		return nil, nil
	}
	tree := o.tree(t, t.Tree)
	if err := o.git.Resave(o.ctx, tree); err != nil {
		return nil, err
	}
	_, err := o.git.Accept(o.ctx, tree)
	if conflict, ok := errors.AsType[*worktree.ConflictError](err); ok {
		err = o.commit(func(c *change) error {
			t, err := c.Task(t.ID)
			if err == nil {
				t.Conflicted = true
				err = c.Save(t)
			}
			return err
		})
		how := "to have its worker resolve that"
		if t.Kind == workers.Shell {
			how = "with a script that resolves the markers"
		}
		return nil, cmp.Or(err, api.Errorf(api.Conflict, "task %d was not merged, and nothing was changed: %v\nReply to the task %s, then accept it again.", t.ID, conflict, how))
	}
	if err != nil {
		return nil, err
	}
	merged := []int64{t.ID}
	ancestors, err := o.board.UnmergedAncestors(t.ID)
	for _, needed := range append(ancestors, *t) {
		tree := o.tree(&needed, needed.Tree)
		if in, _ := o.git.Merged(o.ctx, tree); in && needed.State.Ended() {
			merged = append(merged, needed.ID)
			_ = o.git.Remove(o.ctx, tree, false) // only to free the disk; gc tries again
		}
	}
	return merged, err
}

func (c *change) markMerged(id int64) error {
	t, err := c.Task(id)
	if err != nil {
		return err
	}
	t.Unmerged, t.Merged, t.Conflicted, t.BuiltOn = false, true, false, []bulletin.Run{}
	return c.Save(t)
}

// accepted makes t done. A cancelled task stays so, though its changes were taken.
func (c *change) accepted(caller api.Caller, t *bulletin.Task) error {
	t.AcceptedBy, t.Escalated = string(caller.Role), false
	if t.State == api.Done || t.State == api.Cancelled {
		t.ToRelease = false // the operator has chosen to leave it withheld
		return errors.Join(c.Save(t), c.Emit(api.EventAccepted, t))
	}
	c.awaitRelease(t)
	if err := c.Move(t, api.Done); err != nil {
		return err
	}
	if !c.isMaster(caller) {
		if err := c.notify(t); err != nil {
			return err
		}
	}
	return c.Emit(api.EventAccepted, t)
}

func listSome(items []string) string {
	const most = 10
	if len(items) > most {
		items = append(slices.Clone(items[:most]), fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(items, ", ")
}

// Diff returns part of the patch that accepting a task brings, or brought; or that releasing it would.
func (o *Orchestrator) Diff(ctx context.Context, caller api.Caller, id int64, q api.LogQuery) (page api.DiffPage, err error) {
	if err := o.allow(caller, policy.Monitor, "read diffs"); err != nil {
		return page, err
	}
	t, err := o.board.Task(id)
	if err != nil {
		return page, err
	}
	if err := o.mayOpen(caller, id, "diff"); err != nil {
		return page, err
	}
	if t.Workspace != api.Worktree && t.Sealed == "" {
		return page, api.Errorf(api.Conflict, "task %d works in the shared workspace, where its changes cannot be told from others': use git diff, or delegate with workspace worktree", id)
	}
	offset, err := strconv.Atoi(cmp.Or(q.Cursor, "0"))
	if err != nil || offset < 0 || q.Tail < 0 || q.Size < 0 {
		return page, api.Errorf(api.Invalid, "give the cursor from the last page, a positive tail, or neither")
	}
	patch := &capped{room: maxDiff}
	if t.Tree > 0 {
		err = o.git.Diff(ctx, o.tree(t, t.Tree), !t.State.Ended() || t.Unmerged, patch)
	} else if t.Sealed != "" {
		err = outbox.Diff(ctx, o.opts.State.Output(id), o.opts.Root, patch)
	}
	if err != nil {
		return page, err
	}
	all := patch.String()
	if patch.room < 0 {
		all += "\n[… cut at " + text.Size(maxDiff) + "; git show " + t.Ref + " has the rest …]\n"
	}
	size := cmp.Or(q.Size, 2*maxDiff)
	if q.Tail > 0 {
		offset = len(all) - len(text.Tail(text.LastLines(all, q.Tail), size))
	}
	part := text.Head(all[min(offset, len(all)):], size)
	page.Cursor, page.More = strconv.Itoa(offset+len(part)), offset+len(part) < len(all)
	if q.Raw {
		page.Raw = []byte(part)
	} else {
		page.Diff = strings.ToValidUTF8(part, "\uFFFD")
	}
	return page, nil
}

// capped keeps the first of what is written to it.
type capped struct {
	kept strings.Builder
	room int
}

func (c *capped) Write(p []byte) (int, error) {
	c.kept.Write(p[:max(0, min(len(p), c.room))])
	c.room -= len(p)
	return len(p), nil
}

func (c *capped) String() string { return c.kept.String() }

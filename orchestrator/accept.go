package orchestrator

import (
	"cmp"
	"errors"
	"fmt"

	"oyakata/bulletin"
	"oyakata/internal/api"
	"oyakata/internal/workspace/worktree"
	"oyakata/policy"
	"oyakata/workers"
)

// Accept takes a task's work. It merges a worktree's changes into the operator's files, all or
// nothing; it closes a ticket; and it makes a task that needs review done, recording by whom.
// It refuses work other than that which seen names.
func (o *Orchestrator) Accept(caller api.Caller, id int64, seen api.Acceptance) (api.Task, error) {
	if err := o.allow(caller, policy.Direct, "accept tasks"); err != nil {
		return api.Task{}, err
	}
	unlock, err := o.lockWithAncestors(id)
	if err != nil {
		return api.Task{}, err
	}
	defer unlock()
	t, err := o.board.Task(id)
	if err != nil {
		return api.Task{}, err
	}
	if err := o.acceptable(caller, t); err != nil {
		return api.Task{}, o.noteRefusal(caller, id, "", err)
	}
	if seen.Attempt != nil && *seen.Attempt != t.Attempts {
		return api.Task{}, api.Stalef("task %d has run again since you saw it, so nothing was done: read its new result and diff, then accept it", id)
	}
	if seen.ChangesHash != "" { // or guessing at hashes would tell a caller what is withheld from it
		if err := o.mayOpen(caller, id, "diff"); err != nil {
			return api.Task{}, err
		}
	}
	merged, err := o.merge(t, seen.ChangesHash)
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

// merge returns the ids of the tasks whose changes have now reached the operator's files. If
// seenHash is given, it merges no changes but those.
func (o *Orchestrator) merge(t *bulletin.Task, seenHash string) ([]int64, error) {
	if !t.Unmerged {
		_, err := o.checkChanges(t, false, seenHash, "accept")
		return nil, err
	}
	tree := o.tree(t, t.Tree)
	if err := o.git.Resave(o.ctx, tree); err != nil {
		return nil, err
	}
	// The check and the merge both read the saved work, so a later edit of the folder is in neither.
	if _, err := o.checkChanges(t, false, seenHash, "accept"); err != nil {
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

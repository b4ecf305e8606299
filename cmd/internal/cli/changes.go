package cli

import (
	"context"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
)

func (a *app) acceptCommand() *cobra.Command {
	var attempt positiveFlag
	var changes hashFlag
	cmd := a.onTasks("accept ID", "Take a task's work, merging its changes", cobra.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		seen := api.Acceptance{ChangesHash: string(changes)}
		if attempt != 0 {
			seen.Attempt = new(int(attempt))
		}
		return a.reportTask(c.Accept(ctx, ids[0], seen))
	})
	addSeenFlags(cmd, &changes, &attempt)
	return cmd
}

func (a *app) undoCommand() *cobra.Command {
	return a.onTasks("undo ID", "Take a task's landed changes out again, keeping later edits", cobra.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		t, err := c.Undo(ctx, ids[0])
		if err != nil {
			return err
		}
		if t.Unmerged {
			return a.report(t, "task %d's landed changes are out of your files; its follow-up's still wait, and `oyakata accept %[1]d` lands only those", t.ID)
		}
		return a.report(t, "task %d's changes are out of your files; `oyakata accept %[1]d` brings them back", t.ID)
	})
}

func (a *app) pathCommand() *cobra.Command {
	return a.onTasks("path ID", "Print the folder that holds a task's files", cobra.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		folder, err := c.Path(ctx, ids[0])
		if err != nil {
			return err
		}
		return a.report(map[string]string{"path": folder}, "%s", folder)
	})
}

// noteChanges says on stderr what of an ended task's changes is not in the operator's files.
func (a *app) noteChanges(t api.Task) {
	if a.json || t.Changes == nil || !t.State.Ended() {
		return
	}
	if t.Unmerged && t.Held != "" {
		a.note("task %d: %s\nNext: oyakata diff %[1]d, then accept, reply or retry.", t.ID, t.Held)
	}
	switch left := t.Changes.LeftOut; {
	case len(left) > 0 && t.Node != "":
		a.note("left out, as ignored by git, and kept in the task's folder on node %s: %s", t.Node, phrase.Files(left))
	case len(left) > 0:
		a.note("left out, as ignored by git, made by the setup, stashed or on another branch, and kept under `oyakata path %d`: %s", t.ID, phrase.Files(left))
	}
}

func (a *app) reportTask(t api.Task, err error) error {
	if err != nil {
		return err
	}
	if t.Withheld && t.State == api.Done {
		return a.report(t, "task %d is done, and stays withheld, with any files that it wrote, until `oyakata release %[1]d`", t.ID)
	}
	if t.Merged && t.State.Ended() {
		a.noteChanges(t)
		return a.report(t, "task %d is %s, and its changes are in your files", t.ID, t.State)
	}
	return a.report(t, "task %d is %s", t.ID, t.State)
}

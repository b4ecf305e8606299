package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

func (a *app) diffCommand() *cobra.Command {
	var q api.DiffQuery
	cmd := a.onHub("diff ID [--stat] [-- PATH...]", "Print the changes that accepting a task brings", usage.MinimumArgs(1), func(ctx context.Context, c *client.Client, args []string) error {
		ids, err := parseIDs(args[:1])
		if err != nil {
			return err
		}
		q.Paths = a.fromRoot(args[1:])
		page, err := c.DiffOf(ctx, ids[0], q)
		if err != nil {
			return err
		}
		if !a.json {
			_, err = a.out.WriteString(a.safe(string(page.Raw)))
			return err
		}
		shown := map[string]any{"task_id": ids[0], "diff": string(page.Raw), "attempt": page.Attempt, "changes_hash": page.ChangesHash}
		if q.Stat {
			shown["files"] = append([]api.FileStat{}, page.Files...)
		}
		return a.printJSON(shown)
	})
	cmd.Flags().BoolVar(&q.Stat, "stat", false, "only list the files, with the lines that each gains and loses")
	cmd.ValidArgsFunction = a.completeTasks
	return cmd
}

func (a *app) undoCommand() *cobra.Command {
	return a.onTasks("undo ID", "Take a task's landed changes out again, keeping later edits", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		t, err := c.Undo(ctx, ids[0])
		if err != nil {
			return err
		}
		if t.Changes != nil && t.Changes.Commit != "" && !a.json {
			a.note("commit %.12s, made on %s, still has them: undo changes files, and never a commit", t.Changes.Commit, cmp.Or(t.Changes.Branch, a.say("a detached HEAD")))
		}
		if t.Workspace == api.Shared && !a.json {
			a.note("it worked in your own folder, so any edits that you made while it ran count among its changes")
		}
		if t.Unmerged {
			return a.report(t, "task %d's landed changes are out of your files; its follow-up's still wait, and `oyakata accept %[1]d` lands only those", t.ID)
		}
		return a.report(t, "task %d's changes are out of your files; `oyakata accept %[1]d` brings them back", t.ID)
	})
}

func (a *app) pathCommand() *cobra.Command {
	return a.onTasks("path ID", "Print the folder that holds a task's files", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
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
		a.note("task %d: %s\nNext: oyakata diff %[1]d, then accept, reject or reply.", t.ID, t.Held)
	}
	switch left := t.Changes.LeftOut; {
	case len(left) > 0 && t.Node != "":
		a.note("left out, as ignored by git, and kept in the task's folder on node %s: %s", t.Node, text.Files(left))
	case len(left) > 0:
		a.note("left out, as ignored by git, made by the setup, stashed or on another branch, and kept under `oyakata path %d`: %s", t.ID, text.Files(left))
	}
}

func (a *app) reportTask(t api.Task, err error) error {
	if err != nil {
		return err
	}
	return a.report(t, "task %d is %s", t.ID, t.State)
}

package cli

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/phrase"
	"oyakata/internal/usage"
	"oyakata/internal/wait"
)

func (a *app) acceptCommand() *cobra.Command {
	var attempt positiveFlag
	var changes hashFlag
	var request api.Acceptance
	var cmd *cobra.Command
	cmd = a.onTasks("accept ID... [--commit] [--branch NAME] [-m TEXT]", "Land tasks' work: in your files, as commits, or on a new branch", usage.MinimumArgs(1),
		func(ctx context.Context, c *client.Client, ids []int64) error {
			switch {
			case len(ids) > 1 && (changes != "" || attempt != 0):
				return api.Errorf(api.Invalid, "--changes and --attempt are about one task: accept one at a time")
			case cmd.Flags().Changed("branch") && request.Branch == "":
				return api.Errorf(api.Invalid, "--branch needs a name")
			}
			request.ChangesHash = string(changes)
			if attempt != 0 {
				request.Attempt = new(int(attempt))
			}
			if err := checkUTF8(request.Branch, request.Message); err != nil {
				return err
			}
			return a.acceptInOrder(ctx, c, ids, request)
		})
	cmd.Long = "Land tasks' work, in the order given, stopping at the first that cannot land. If the project has changed since a task's check, that runs again first."
	cmd.Flags().BoolVar(&request.Commit, "commit", false, "also commit each task's changes, and nothing else")
	cmd.Flags().StringVar(&request.Branch, "branch", "", "commit them on the new branch `NAME`, and leave your files alone")
	cmd.Flags().StringVarP(&request.Message, "message", "m", "", "make one commit of each task, with this `TEXT`")
	addSeenFlags(cmd, &changes, &attempt)
	return cmd
}

func (a *app) acceptInOrder(ctx context.Context, c *client.Client, ids []int64, request api.Acceptance) error {
	seen, err := c.Tasks(ctx, api.TaskQuery{IDs: ids})
	if err != nil {
		return err
	}
	if kept := withoutLosers(seen); len(kept) < len(seen) {
		return api.Errorf(api.Invalid, "some of these tasks are rivals in a race, and accepting one rejects the others: name only one of them")
	}
	var accepted []api.Task
	for i, id := range ids {
		before := seen[slices.IndexFunc(seen, func(t api.Task) bool { return t.ID == id })]
		request.State, request.Reason = before.State, before.Reason
		var t api.Task
		if t, err = a.acceptOne(ctx, c, id, request); err != nil {
			if rest := ids[i+1:]; len(rest) > 0 {
				err = phrase.Errorf("%w\nNot tried: %s.", err, taskList(rest))
			}
			break
		}
		accepted = append(accepted, t)
		if !a.json {
			a.noteChanges(t)
			err = a.print(describeAccepted(before, t, request.Committing).In(a.language()))
		}
	}
	switch {
	case !a.json || accepted == nil:
	case len(ids) == 1:
		return a.printJSON(accepted[0])
	default:
		return cmp.Or(a.printJSON(accepted), err)
	}
	return err
}

// acceptOne accepts a task, and says on stderr what that is waiting for if it takes a while.
func (a *app) acceptOne(ctx context.Context, c *client.Client, id int64, request api.Acceptance) (api.Task, error) {
	accepting, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for last := ""; wait.Sleep(accepting, stepInterval) == nil; {
			if tasks, err := c.Tasks(accepting, api.TaskQuery{IDs: []int64{id}}); err == nil && tasks[0].Step != last && tasks[0].Step != "" {
				last = tasks[0].Step
				a.note("task %d: %s", id, last)
			}
		}
	})
	t, err := c.Accept(ctx, id, request)
	stop()
	watcher.Wait()
	if ctx.Err() != nil {
		a.note("the accept goes on; `oyakata tasks %d` shows how it ends, and `oyakata reject %[1]d` stops it", id)
	}
	return t, err
}

// describeAccepted says all that an accept has done. before is the task as it was.
func describeAccepted(before, t api.Task, asked api.Committing) phrase.Phrase {
	if t.Withheld && t.State == api.Done {
		return phrase.Sprintf("task %d is done, and stays withheld, with any files that it wrote, until `oyakata release %[1]d`", t.ID)
	}
	words := phrase.Sprintf("task %d is %s", t.ID, t.State)
	c := cmp.Or(t.Changes, &api.TaskChanges{})
	switch {
	case asked.Branch != "":
		words = phrase.Sprintf("%s, and its changes are on branch %s (commit %.12s)", words, c.Branch, c.Commit)
	case asked.Commit && c.Commit == "":
		words = phrase.Sprintf("%s, and its changes are in your files and were committed already", words)
	case asked.Commit:
		words = phrase.Sprintf("%s, and its changes are in your files and committed (commit %.12s)", words, c.Commit)
	case t.Merged:
		words = phrase.Sprintf("%s, and its changes are in your files", words)
	}
	if len(c.Includes) > 0 {
		words = phrase.Sprintf("%s, with those of %s, on which it was built", words, taskList(c.Includes))
	}
	lines := []phrase.Phrase{words}
	if before.CheckResult == api.CheckFailed {
		lines = append(lines, phrase.Sprintf("It had failed its check."))
	}
	if r := before.Review; r != nil && r.Verdict != api.VerdictApprove && r.Verdict != "" {
		lines = append(lines, phrase.Sprintf("Its reviewer had not approved it."))
	}
	if t.Review != nil && t.Review.Outdated {
		lines = append(lines, phrase.Sprintf("It was edited after its review, so the reviewer has not seen all of it."))
	}
	if losers := newLosers(before, t); losers != nil {
		lines = append(lines, phrase.Sprintf("Rejected, as the rest of its race: %s.", taskList(losers)))
	}
	return phrase.Paragraphs(lines...)
}

// newLosers returns the candidates of t's race that its accept has stopped or rejected.
func newLosers(before, t api.Task) (ids []int64) {
	if before.Race == nil || before.AcceptedBy != "" {
		return nil
	}
	for _, c := range before.Race.Candidates {
		if c.Task != t.ID && (c.Changes == "pending" || c.State != api.Done && c.State != api.Cancelled) {
			ids = append(ids, c.Task)
		}
	}
	return ids
}

// taskList writes "task 1, task 2".
func taskList(ids []int64) phrase.Phrase {
	names := make([]phrase.Phrase, len(ids))
	for i, id := range ids {
		names[i] = phrase.Sprintf("task %d", id)
	}
	return phrase.Join(", ", names...)
}

func (a *app) rejectCommand() *cobra.Command {
	return a.onTasks("reject ID...", "Turn down work that has not landed", usage.MinimumArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		rejected, err := c.Reject(ctx, ids)
		if err != nil {
			return err
		}
		var lines []phrase.Phrase
		for _, t := range rejected.Tasks {
			line := phrase.Sprintf("task %d is %s, and has no changes that wait", t.ID, t.State)
			switch {
			case t.Withheld && !t.Screened:
				line = phrase.Sprintf("task %d is rejected, and stays withheld; until gc removes it, `oyakata release %[1]d` can still let it out", t.ID)
			case t.Changes != nil && t.Changes.State == "rejected":
				line = phrase.Sprintf("task %d is rejected; until gc removes it, `oyakata accept %[1]d` can still take its work", t.ID)
				if t.Changes.Commit != "" {
					line = phrase.Sprintf("%s\nIts commit %.12s stays in git: delete its branch, or revert it there.", line, t.Changes.Commit)
				}
			}
			lines = append(lines, line)
		}
		for _, t := range rejected.Dependants {
			lines = append(lines, phrase.Sprintf("task %d depends on that work, and is now %s", t.ID, stateOf(t)))
		}
		return a.report(slices.Concat(rejected.Tasks, rejected.Dependants), "%s", phrase.Paragraphs(lines...))
	})
}

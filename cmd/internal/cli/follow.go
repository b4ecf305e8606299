package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"oyakata/cmd/internal/client"
	"oyakata/internal/api"
	"oyakata/internal/text"
	"oyakata/internal/usage"
)

const (
	// latestShown is how many finished tasks a table has by default.
	latestShown = 20
	// followPoll is the longest that `log -f` takes to show output that causes no event.
	followPoll = time.Second
)

func (a *app) tasksCommand() *cobra.Command {
	var q api.TaskQuery
	cmd := a.onTasks("tasks [ID...]", "List tasks, newest first", cobra.ArbitraryArgs, func(ctx context.Context, c *client.Client, ids []int64) error {
		if q.Limit < 0 {
			return api.Errorf(api.Invalid, "--limit must be positive")
		}
		q.IDs = ids
		q.All = q.All || q.Limit > 0
		if !a.json {
			q.Latest = latestShown
		}
		tasks, err := c.Tasks(ctx, q)
		if err != nil {
			return err
		}
		return a.printListing(ctx, c, ids, tasks)
	})
	cmd.Long = "List tasks, newest first: by default all that is unfinished or needs something, and the latest of the rest. The master also gets all that it has not read."
	cmd.Flags().StringVar((*string)(&q.State), "state", "", "only tasks in this state")
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "the latest `N` tasks")
	cmd.Flags().BoolVar(&q.All, "all", false, "every task on the board")
	cmd.Flags().Func("since", "all that are unfinished, or have ended within this long, such as 12h, or since this `TIME`", setTime(&q.Since, false))
	completeFlag(cmd, "state", api.States...)
	return cmd
}

// printListing prints the tasks that ids selected. In JSON, tasks that were named have their whole results.
func (a *app) printListing(ctx context.Context, c *client.Client, ids []int64, tasks []api.Task) (err error) {
	for i, t := range tasks {
		if a.json && len(ids) > 0 && t.ResultCut {
			if tasks[i], err = c.Task(ctx, t.ID); err != nil {
				return err
			}
		}
	}
	return a.printTasks(tasks)
}

func (a *app) waitCommand() *cobra.Command {
	var timeout duration
	cmd := a.onTasks("wait [ID...]", "Wait until tasks end or need help; exit 0 if all are done", cobra.ArbitraryArgs, func(ctx context.Context, c *client.Client, ids []int64) error {
		list, err := a.waitNotingRequests(ctx, c, ids, timeout.orForever())
		if err != nil {
			return err
		}
		if err := a.printListing(ctx, c, ids, list.Tasks); err != nil {
			return err
		}
		if list.TimedOut {
			a.note("timed out after %s; the tasks go on", timeout.Duration)
		}
		// A reviewer that has failed shows in its author's task.
		isReviewer := func(t api.Task) bool { return t.ReviewOf != 0 && len(ids) == 0 }
		return a.requireDone(slices.DeleteFunc(withoutLosers(list.Tasks), isReviewer)...)
	})
	cmd.Flags().Var(&timeout, "timeout", "give up after this long, such as 10m")
	return cmd
}

func (a *app) resultCommand() *cobra.Command {
	return a.onTasks("result ID", "Print a task's whole result; exit 0 if it is done", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		return a.printResult(ctx, c, ids[0])
	})
}

func (a *app) printResult(ctx context.Context, c *client.Client, id int64) error {
	t, err := c.Task(ctx, id)
	switch {
	case err != nil:
	case a.json:
		err = a.printJSON(t)
	case t.Result != "":
		_, err = fmt.Fprintln(a.out, a.safe(t.Result))
	}
	switch {
	case err != nil:
		return err
	case t.Screened && t.Withheld && t.State.Ended():
		return api.Errorf(api.Refused, "task %d is %s, and %s", t.ID, t.State, t.Held)
	case len(t.Outputs) > 0 && !a.json:
		a.note("its files are not in the project until you run `oyakata release %d`%s", t.ID, indentedList(":", t.Outputs))
	}
	a.noteChanges(t)
	return a.requireDone(t)
}

// safe drops escape sequences only for a terminal, so that a file or a pipe gets s as it is.
func (a *app) safe(s string) string {
	if term.IsTerminal(int(a.out.Fd())) {
		return text.Plain(s)
	}
	return s
}

func (a *app) logCommand() *cobra.Command {
	var q api.LogQuery
	var follow bool
	cmd := a.onTasks("log ID|master", "Print what a worker, or the master, said and did", usage.ExactArgs(1), func(ctx context.Context, c *client.Client, ids []int64) error {
		if follow {
			q.Follow = followPoll
		}
		midLine := false // the output so far does not end with a newline
		for {
			page, err := c.Log(ctx, ids[0], q)
			if err != nil {
				return err
			}
			if shown := page.Log + string(page.Raw); shown != "" || a.json && !follow {
				midLine = !a.json && !strings.HasSuffix(shown, "\n")
				if a.json {
					err = a.printJSON(page)
				} else {
					_, err = a.out.WriteString(a.safe(shown))
				}
			}
			if err != nil || !page.More && (!follow || page.State.Ended()) {
				if midLine && !q.Raw {
					fmt.Fprintln(a.out)
				}
				return err
			}
			q.Cursor, q.Tail = page.Cursor, 0
		}
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the task ends")
	cmd.Flags().IntVarP(&q.Tail, "tail", "n", 0, "only the last `N` lines")
	cmd.Flags().BoolVar(&q.Raw, "raw", false, "the worker's own stdout, such as its event stream")
	return cmd
}

func (a *app) watchCommand() *cobra.Command {
	var after int64
	cmd := a.onHub("watch", "Print events as they happen", usage.NoArgs, func(ctx context.Context, c *client.Client, _ []string) error {
		if after < 0 { // start from a known number, so that a restart before the first event loses none
			status, err := c.Status(ctx)
			if err != nil {
				return err
			}
			after = status.Seq
		}
		return c.Events(ctx, after, nil, func(e api.Event) {
			if a.json {
				_ = json.NewEncoder(a.out).Encode(e) // a closed pipe ends the process
				return
			}
			line := fmt.Sprintf("%d %s %s", e.Seq, e.Time.Local().Format(time.TimeOnly), e.Type)
			if e.TaskID != 0 {
				line += " " + strings.TrimRight(a.say("task %d %s", e.TaskID, e.Reason), " ")
			}
			if m := e.Message; m != nil {
				line += a.say(" %s: %s", describeMessage(*m), text.Line(m.Text, 300))
			}
			_ = a.print(line)
		})
	})
	cmd.Flags().Int64Var(&after, "after", -1, "begin after the event with this `SEQ`; 0 is the beginning")
	return cmd
}

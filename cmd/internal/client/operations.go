package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"oyakata/internal/api"
)

// Status describes the hub.
func (c *Client) Status(ctx context.Context) (api.Status, error) {
	return get[api.Status](ctx, c, "status")
}

// Report says what has happened since a time, or in the last day if that is zero.
func (c *Client) Report(ctx context.Context, since time.Time) (api.Report, error) {
	return get[api.Report](ctx, c, "report?"+query("since", timestamp(since)))
}

// Brief returns the master's brief.
func (c *Client) Brief(ctx context.Context) (string, error) {
	brief, err := get[api.Text](ctx, c, "brief")
	return brief.Text, err
}

// Workers describes the hub's workers.
func (c *Client) Workers(ctx context.Context) ([]api.WorkerInfo, error) {
	return get[[]api.WorkerInfo](ctx, c, "workers")
}

// Nodes lists the other machines.
func (c *Client) Nodes(ctx context.Context) ([]api.Node, error) {
	return get[[]api.Node](ctx, c, "nodes")
}

// Invite adds a node, and returns the file that it joins with.
func (c *Client) Invite(ctx context.Context, r api.Invite) (string, error) {
	file, err := do[api.Text](ctx, c, call{path: "nodes", body: r})
	return file.Text, err
}

// RemoveNode revokes a node's credentials.
func (c *Client) RemoveNode(ctx context.Context, name string) error {
	_, err := do[struct{}](ctx, c, call{path: "nodes/remove", body: api.NodeName{Name: name}})
	return err
}

// Reload hands the hub this process's environment and, unless it is nil, a configuration.
func (c *Client) Reload(ctx context.Context, file *api.ConfigFile) (api.Changes, error) {
	return do[api.Changes](ctx, c, call{path: "reload", body: api.Reload{Config: file, Env: api.Environ(os.Environ())}, repeatable: true})
}

// Token returns a token for a master or an observer.
func (c *Client) Token(ctx context.Context, r api.TokenRequest) (string, error) {
	token, err := do[api.Text](ctx, c, call{path: "tokens", body: r, repeatable: true})
	return token.Text, err
}

// Delegate creates one task, even if the hub restarts meanwhile.
func (c *Client) Delegate(ctx context.Context, d api.Delegation) (api.Task, error) {
	d.Key = cmp.Or(d.Key, api.AutoKey+rand.Text())
	return do[api.Task](ctx, c, call{path: "tasks", body: d, repeatable: true})
}

// Submit creates a plan's tasks once, even if the hub restarts meanwhile.
func (c *Client) Submit(ctx context.Context, plan api.Plan) ([]api.Task, error) {
	for i := range plan.Steps {
		plan.Steps[i].Key = cmp.Or(plan.Steps[i].Key, api.AutoKey+rand.Text())
	}
	list, err := do[api.TaskList](ctx, c, call{path: "plans", body: plan, repeatable: true})
	return list.Tasks, err
}

// Task returns one task, with its whole result.
func (c *Client) Task(ctx context.Context, id int64) (api.Task, error) {
	return get[api.Task](ctx, c, taskPath(id, ""))
}

// Tasks returns what q selects, over as many pages as that takes.
func (c *Client) Tasks(ctx context.Context, q api.TaskQuery) ([]api.Task, error) {
	all := []api.Task{}
	for {
		page, err := do[api.TaskList](ctx, c, call{capacity: cmp.Or(len(q.IDs), api.MaxList), path: "tasks?" + query(
			"ids", joinIDs(q.IDs), "state", q.State, "all", q.All, "before", q.Before, "limit", max(q.Limit-len(all), 0), "latest", q.Latest, "since", timestamp(q.Since))})
		q.Before = page.Before
		if len(all) == 0 && page.Tasks != nil {
			all = page.Tasks
		} else {
			all = append(all, page.Tasks...)
		}
		if err != nil || q.Before == 0 || len(all) == q.Limit {
			return all, err
		}
	}
}

// Wait returns the tasks once each has settled, or when the timeout, if it is not negative, has
// passed. It outlasts any restart or absence of the hub. Without ids it waits for all that are
// unfinished.
func (c *Client) Wait(ctx context.Context, ids []int64, timeout time.Duration) (list api.TaskList, err error) {
	deadline := time.Now().Add(timeout)
	list.Tasks = []api.Task{}
	if len(ids) == 0 {
		now, err := get[api.TaskList](ctx, c, "wait?timeout_sec=0")
		if err != nil {
			return list, err
		}
		for _, t := range now.Tasks {
			ids = append(ids, t.ID)
		}
	}
	for batch := range slices.Chunk(ids, api.MaxList) {
		for {
			poll := longPoll
			if timeout >= 0 {
				poll = min(poll, max(time.Until(deadline), 0))
			}
			page, err := do[api.TaskList](ctx, c, call{path: "wait?" + query("ids", joinIDs(batch), "all", true) + "&timeout_sec=" + seconds(poll), blocks: poll})
			if err != nil && (poll < longPoll || c.opts.NoStart || !errors.Is(err, ErrNoHub)) {
				return list, err
			}
			if err == nil && (!page.TimedOut || poll < longPoll) {
				list.Tasks = append(list.Tasks, page.Tasks...)
				list.TimedOut = list.TimedOut || page.TimedOut
				break
			}
		}
	}
	return list, nil
}

// Log returns a page of a task's log.
func (c *Client) Log(ctx context.Context, id int64, q api.LogQuery) (api.LogPage, error) {
	path := taskPath(id, "/log?") + query("cursor", q.Cursor, "tail", q.Tail, "raw", q.Raw) + "&follow_sec=" + seconds(q.Follow)
	return do[api.LogPage](ctx, c, call{path: path, blocks: q.Follow})
}

// Diff returns a task's whole patch, in Raw.
func (c *Client) Diff(ctx context.Context, id int64) (api.DiffPage, error) {
	return c.DiffOf(ctx, id, api.DiffQuery{})
}

// DiffOf is Diff for the paths, or the list of files, that q asks for.
func (c *Client) DiffOf(ctx context.Context, id int64, q api.DiffQuery) (api.DiffPage, error) {
	values := url.Values{"raw": {"true"}, "stat": {strconv.FormatBool(q.Stat)}, "path": q.Paths}
	return do[api.DiffPage](ctx, c, call{path: taskPath(id, "/diff?"+values.Encode()), blocks: longPoll})
}

// Reply answers, corrects or continues a task.
func (c *Client) Reply(ctx context.Context, id int64, r api.Reply) (api.Task, error) {
	return do[api.Task](ctx, c, call{path: taskPath(id, "/reply"), body: r, blocks: longPoll})
}

// Post writes on the board.
func (c *Client) Post(ctx context.Context, p api.Post) (api.Posted, error) {
	return do[api.Posted](ctx, c, call{path: "board", body: p})
}

// Board returns a page of the board.
func (c *Client) Board(ctx context.Context, q api.BoardQuery) (api.BoardPage, error) {
	return get[api.BoardPage](ctx, c, "board?cursor="+url.QueryEscape(q.Cursor)+"&"+query("task_id", q.TaskID))
}

// Withdraw takes a message off the board.
func (c *Client) Withdraw(ctx context.Context, id int64) error {
	_, err := do[struct{}](ctx, c, call{path: "board/" + strconv.FormatInt(id, 10) + "/withdraw", body: struct{}{}})
	return err
}

// Ask puts a worker's question, and returns once it is answered. It outlasts any restart or absence
// of the hub.
func (c *Client) Ask(ctx context.Context, text string) (api.Answer, error) {
	for q := (api.Question{Text: text}); ; {
		answer, err := do[api.Answer](ctx, c, call{path: "ask", body: q, repeatable: true, blocks: longPoll})
		if answer.Answered || err != nil && !errors.Is(err, ErrNoHub) {
			return answer, err
		}
		if err == nil {
			q.ID, q.TimeoutSec = answer.ID, longPoll.Seconds()
		}
	}
}

// Cancel stops tasks, and returns them once their processes have gone.
func (c *Client) Cancel(ctx context.Context, r api.Cancellation) ([]api.Task, error) {
	list, err := do[api.TaskList](ctx, c, call{path: "cancel", body: r, repeatable: true})
	return list.Tasks, err
}

// Retry queues an ended task again.
func (c *Client) Retry(ctx context.Context, id int64, r api.Retry) (api.Task, error) {
	return do[api.Task](ctx, c, call{path: taskPath(id, "/retry"), body: r})
}

// Attach opens a task's conversation on a terminal.
func (c *Client) Attach(ctx context.Context, id int64, on api.Attachment) (api.Task, error) {
	return do[api.Task](ctx, c, call{path: taskPath(id, "/attach"), body: on, repeatable: true})
}

// Allow grants a task's permission request.
func (c *Client) Allow(ctx context.Context, id int64, d api.Decision) (api.Decided, error) {
	return do[api.Decided](ctx, c, call{path: taskPath(id, "/allow"), body: d, repeatable: d.Request != 0})
}

// Deny refuses a task's permission request.
func (c *Client) Deny(ctx context.Context, id int64, d api.Decision) (api.Decided, error) {
	return do[api.Decided](ctx, c, call{path: taskPath(id, "/deny"), body: d, repeatable: d.Request != 0})
}

// Accept takes a task's work. That may wait for other landings, a check and git's hooks.
func (c *Client) Accept(ctx context.Context, id int64, seen api.Acceptance) (api.Task, error) {
	return do[api.Task](ctx, c, call{path: taskPath(id, "/accept"), body: seen, repeatable: true, blocks: api.MaxTimeout})
}

// Reject turns tasks' work down.
func (c *Client) Reject(ctx context.Context, ids []int64) (api.Rejected, error) {
	return do[api.Rejected](ctx, c, call{path: "reject", body: api.Rejection{IDs: ids}, repeatable: true, blocks: longPoll})
}

// Undo takes a task's landed changes out again.
func (c *Client) Undo(ctx context.Context, id int64) (api.Task, error) {
	return do[api.Task](ctx, c, call{path: taskPath(id, "/undo"), body: struct{}{}, repeatable: true, blocks: longPoll})
}

// Path returns the folder that holds a task's files.
func (c *Client) Path(ctx context.Context, id int64) (string, error) {
	folder, err := do[api.Text](ctx, c, call{path: taskPath(id, "/path"), repeatable: true, blocks: longPoll})
	return folder.Text, err
}

// SignIn returns a one-time link to the dashboard.
func (c *Client) SignIn(ctx context.Context) (api.SignIn, error) {
	return do[api.SignIn](ctx, c, call{path: "dashboard", body: struct{}{}, repeatable: true})
}

// ToRelease returns what a release would let out: the task with its result, and its files' patch.
// The patch is read first, so that its hash is stale if anything changes between the two.
func (c *Client) ToRelease(ctx context.Context, id int64) (api.Task, api.DiffPage, error) {
	page, err := c.Diff(ctx, id)
	if err != nil {
		return api.Task{}, page, err
	}
	t, err := c.Task(ctx, id)
	return t, page, err
}

// Release lets out a task's result and files.
func (c *Client) Release(ctx context.Context, id int64, r api.Release) (api.Task, error) {
	return do[api.Task](ctx, c, call{path: taskPath(id, "/release"), body: r, repeatable: true, blocks: longPoll})
}

// Notices returns what is unread, once that differs from the version given or a while has passed.
func (c *Client) Notices(ctx context.Context, after string) (api.Notices, error) {
	return do[api.Notices](ctx, c, call{path: "notices?" + query("after", after) + "&timeout_sec=" + seconds(longPoll), blocks: longPoll})
}

// ReportMaster tells the hub about the master's terminal.
func (c *Client) ReportMaster(ctx context.Context, r api.MasterReport) error {
	_, err := do[struct{}](ctx, c, call{path: "master", body: r, repeatable: true})
	return err
}

// Collect removes old tasks.
func (c *Client) Collect(ctx context.Context, r api.Collect) (api.Collected, error) {
	return do[api.Collected](ctx, c, call{path: "gc", body: r, repeatable: true, blocks: 10 * time.Minute})
}

func taskPath(id int64, rest string) string { return "tasks/" + strconv.FormatInt(id, 10) + rest }

func seconds(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }

func joinIDs(ids []int64) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.FormatInt(id, 10)
	}
	return strings.Join(words, ",")
}

// query encodes names and values, leaving out the zero ones. The string "0" is none.
func query(pairs ...any) string {
	values := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if value := fmt.Sprint(pair[1]); value != "" && value != "false" && (value != "0" || pair[1] == "0") {
			values.Set(fmt.Sprint(pair[0]), value)
		}
	}
	return values.Encode()
}

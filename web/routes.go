package web

import (
	"time"

	"oyakata/internal/api"
	"oyakata/internal/permission"
)

const defaultWait = time.Minute

// none is the body or the answer of a route that has none.
type none = struct{}

func (s server) routes() []route { return append(s.monitoring(), s.operations()...) }

func (s server) monitoring() []route {
	return []route{
		getByCaller("ping", "Check a token", func(api.Caller) (none, error) { return none{}, nil }),
		getByCaller("status", "Describe the hub, the master and today's spend", s.hub.Status),
		getByCaller("projects", "List the user's projects, and what needs them in each", s.hub.Projects),
		getByCaller("workers", "List the workers", s.o.Workers),
		getByCaller("nodes", "List the other machines", s.o.Nodes),
		getByCaller("choices", "List what a delegation may name", s.o.Choices),
		getByCaller("brief", "Read the master's brief", func(c api.Caller) (api.Text, error) { return asText(s.o.Brief(c)) }),
		getByCaller("audit/verify", "Check the audit trail's chain", s.o.VerifyAudit),
		get("tasks", "List tasks, newest first", func(r *request) func() (api.TaskList, error) {
			q := api.TaskQuery{
				IDs: r.ids(), State: api.State(r.text("state")), All: r.flag("all"),
				Before: r.integer("before", 0), Limit: int(r.integer("limit", 0)), Latest: int(r.integer("latest", 0)),
				Group: r.text("group"), Worker: r.text("worker"), Class: r.text("class"), Search: r.text("search"), Brief: r.flag("brief"), Since: r.time("since"),
			}
			return s.markingRead(r, !q.Brief, func() (api.TaskList, error) { return s.o.Tasks(r.caller, q) })
		}),
		get("wait", "Wait until tasks end or need help", func(r *request) func() (api.TaskList, error) {
			w := api.Wait{IDs: r.ids(), All: r.flag("all"), Timeout: r.seconds("timeout_sec", defaultWait)}
			return s.markingRead(r, true, func() (api.TaskList, error) { return s.o.Wait(r.Context(), r.caller, w) })
		}),
		get("tasks/{id}", "Read a task, with its prompt and its whole result", func(r *request) func() (api.Task, error) {
			return func() (api.Task, error) {
				t, err := s.o.Task(r.caller, r.id)
				s.o.Acknowledge(r.caller, []api.Task{t})
				return t, err
			}
		}),
		get("tasks/{id}/diff", "Read what accepting or releasing a task brings", func(r *request) func() (api.DiffPage, error) {
			q := api.DiffQuery{LogQuery: r.pageQuery(), Paths: r.texts("path"), File: r.text("file"), Stat: r.flag("stat"), Folded: r.flag("folded")}
			return func() (api.DiffPage, error) { return s.o.Diff(r.Context(), r.caller, r.id, q) }
		}),
		get("tasks/{id}/file", "Read a page of a file as a task has left it", func(r *request) func() (api.FilePage, error) {
			name, cursor := r.text("file"), r.text("cursor")
			return func() (api.FilePage, error) { return s.o.File(r.Context(), r.caller, r.id, name, cursor) }
		}),
		get("tasks/{id}/path", "Find the folder that holds a task's files", func(r *request) func() (api.Text, error) {
			return func() (api.Text, error) { return asText(s.o.Path(r.Context(), r.caller, r.id)) }
		}),
		get("tasks/{id}/log", "Read a page of a task's log; task 0 is the master", func(r *request) func() (api.LogPage, error) {
			q := r.pageQuery()
			q.Before, q.Follow, q.Zone = r.text("before"), r.seconds("follow_sec", 0), r.zone("zone")
			return func() (api.LogPage, error) { return s.o.Log(r.Context(), r.caller, r.id, q) }
		}),
		get("tasks/{id}/log/search", "Find the lines of a log that have some words", func(r *request) func() (api.LogMatches, error) {
			words, zone := r.text("words"), r.zone("zone")
			return func() (api.LogMatches, error) { return s.o.SearchLog(r.Context(), r.caller, r.id, words, zone) }
		}),
		get("attempts", "List one task's attempts, or all since a time", func(r *request) func() (api.AttemptList, error) {
			id, since := r.integer("task_id", 0), r.time("since")
			return func() (api.AttemptList, error) { return s.o.Attempts(r.caller, id, since) }
		}),
		get("report", "Say what has happened since a time, and what needs the operator", func(r *request) func() (api.Report, error) {
			since := r.time("since")
			return func() (api.Report, error) { return s.o.Report(r.caller, since) }
		}),
		get("notices", "Follow what the master has not read; for its terminal", func(r *request) func() (api.Notices, error) {
			after, timeout := r.text("after"), r.seconds("timeout_sec", 0)
			return func() (api.Notices, error) { return s.o.Notices(r.Context(), r.caller, after, timeout) }
		}),
		get("board", "Read the bulletin board", func(r *request) func() (api.BoardPage, error) {
			q := api.BoardQuery{Cursor: r.text("cursor"), Before: r.integer("before", 0), TaskID: r.integer("task_id", 0)}
			q.Kind, q.NoFiles = r.text("kind"), r.flag("no_files")
			return func() (api.BoardPage, error) { return s.o.ReadBoard(r.caller, q) }
		}),
		get("audit", "Read the audit trail, newest first", func(r *request) func() (api.AuditPage, error) {
			q := api.AuditQuery{
				TaskID: r.integer("task_id", 0), Action: r.text("action"), Class: r.text("class"), Worker: r.text("worker"), Who: r.text("who"),
				Since: r.time("since"), Until: r.time("until"), Before: r.integer("before", 0), Limit: int(r.integer("limit", 0)),
			}
			return func() (api.AuditPage, error) { return s.o.AuditTrail(r.caller, q) }
		}),
	}
}

func (s server) operations() []route {
	return []route{
		post("tasks", "Delegate a task", byCaller(s.o.Delegate)),
		post("plans", "Delegate several tasks, all or none", byCaller(s.o.Submit)),
		post("tasks/{id}/reply", "Answer, correct or continue a task", toTask(s.o.Reply)),
		post("tasks/{id}/retry", "Run an ended task again", toTask(s.o.Retry)),
		post("tasks/{id}/attach", "Open a task's conversation on a terminal of the hub's machine", toTask(s.o.Attach)),
		post("tasks/{id}/allow", "Allow what a task asks for", toTask(s.o.Allow)),
		post("tasks/{id}/deny", "Deny what a task asks for", toTask(s.o.Deny)),
		post("permissions", "As a task's sandbox or client, ask the operator for something", func(r *request, p permission.Request) (permission.Answer, error) {
			return s.o.RequestPermission(r.Context(), r.caller, p)
		}),
		post("tasks/{id}/release", "Let a withheld result out", toTask(s.o.Release)),
		post("tasks/{id}/accept", "Take a task's work", toTask(s.o.Accept)),
		post("tasks/{id}/reject", "Turn a task's work down", func(r *request, _ none) (api.Task, error) {
			rejected, err := s.o.Reject(r.Context(), r.caller, api.Rejection{IDs: []int64{r.id}})
			if err != nil {
				return api.Task{}, err
			}
			return rejected.Tasks[0], nil
		}),
		post("reject", "Turn several tasks' work down, and list the dependants that go with it", func(r *request, in api.Rejection) (api.Rejected, error) {
			return s.o.Reject(r.Context(), r.caller, in)
		}),
		post("tasks/{id}/undo", "Take a task's landed changes out again", func(r *request, _ none) (api.Task, error) { return s.o.Undo(r.caller, r.id) }),
		post("tasks/{id}/cancel", "Stop a task", func(r *request, _ none) (api.Task, error) {
			tasks, err := s.o.Cancel(r.Context(), r.caller, api.Cancellation{IDs: []int64{r.id}})
			if err != nil {
				return api.Task{}, err
			}
			return tasks[0], nil
		}),
		post("cancel", "Stop several tasks, or all", func(r *request, c api.Cancellation) (api.TaskList, error) {
			tasks, err := s.o.Cancel(r.Context(), r.caller, c)
			return api.TaskList{Tasks: tasks}, err
		}),
		post("board", "Post a message", byCaller(s.o.Post)),
		post("board/{id}/withdraw", "Take a message off the board", func(r *request, n none) (none, error) { return n, s.o.Withdraw(r.caller, r.id) }),
		post("ask", "As a worker, ask the master", func(r *request, q api.Question) (api.Answer, error) { return s.o.Ask(r.Context(), r.caller, q) }),
		post("master", "Report on the master; for its terminal", func(r *request, m api.MasterReport) (none, error) { return none{}, s.o.ReportMaster(r.caller, m) }),
		post("gc", "Remove old tasks", byCaller(s.o.Collect)),
		post("reload", "Approve a configuration and an environment", byCaller(s.hub.Reload)),
		post("tokens", "Issue a token", func(r *request, t api.TokenRequest) (api.Text, error) { return asText(s.o.Token(r.caller, t)) }),
		post("dashboard", "Issue a one-time link to the dashboard", s.issueLink),
		post("projects/open", "Start another project's hub, and issue a link to its dashboard", func(r *request, p api.ProjectChoice) (api.SignIn, error) {
			return s.hub.OpenProject(r.Context(), r.caller, p.Path)
		}),
		post("signout", "End the browser's session", s.signOut),
		post("nodes", "Invite a node, and return the file that it joins with", byCaller(s.hub.Invite)),
		post("nodes/remove", "Revoke a node's credentials", func(r *request, n api.NodeName) (none, error) { return none{}, s.hub.RemoveNode(r.caller, n.Name) }),
		post("stop", "Stop the hub; workers carry on", func(r *request, n none) (none, error) { return n, s.hub.Stop(r.caller) }),
	}
}

// byCaller adapts an operation that takes a caller and a body.
func byCaller[In, Out any](do func(api.Caller, In) (Out, error)) func(*request, In) (Out, error) {
	return func(r *request, in In) (Out, error) { return do(r.caller, in) }
}

// toTask adapts an operation on the task that the path names.
func toTask[In, Out any](do func(api.Caller, int64, In) (Out, error)) func(*request, In) (Out, error) {
	return func(r *request, in In) (Out, error) { return do(r.caller, r.id, in) }
}

// markingRead wraps list so that the tasks that it returns are marked as read, provided that they
// come with their results and that the caller is still listening.
func (s server) markingRead(r *request, withResults bool, list func() (api.TaskList, error)) func() (api.TaskList, error) {
	return func() (api.TaskList, error) {
		found, err := list()
		if withResults && r.Context().Err() == nil && !found.Unheard {
			s.o.Acknowledge(r.caller, found.Tasks)
		}
		return found, err
	}
}

func asText(s string, err error) (api.Text, error) { return api.Text{Text: s}, err }

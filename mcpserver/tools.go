package mcpserver

import (
	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
)

var (
	directors = []api.Role{api.Operator, api.Master}
	monitors  = []api.Role{api.Operator, api.Master, api.Observer}
	posters   = []api.Role{api.Operator, api.Master, api.Worker}
	everyone  = []api.Role{api.Operator, api.Master, api.Observer, api.Worker}
)

// Limits are in the descriptions, because some clients strip them from schemas.
func (s *Server) tools() []tool {
	taskID := mcp.WithInteger("task_id", mcp.Required())
	ids := mcp.WithArray("ids", mcp.WithIntegerItems())
	cursor := str("cursor", "From a result that was cut, to go on")
	return []tool{
		{define("delegate", "Start a background task on a worker. Returns at once with the task; its result comes later.", false,
			mcp.WithString("worker", mcp.Required(), mcp.Description("A name from your brief")),
			mcp.WithString("prompt", mcp.Required(), mcp.Description("Self-contained: the worker sees nothing of this conversation. At most 1 MiB")),
			str("title", "A few words, for lists"),
			str("data_class", "The class of the data, if the project has classes"),
			mcp.WithArray("files", mcp.WithStringItems(), mcp.Description("Paths that the task concerns")),
			mcp.WithArray("depends_on", mcp.WithIntegerItems(), mcp.Description("It starts when these tasks are done, and sees their results and changes")),
			mcp.WithString("workspace", mcp.Enum("shared", "worktree"), mcp.Description("worktree: its own copy of the project, merged only by accept")),
			str("check", "The name of a check from your brief, which must pass for the task to be done"),
			mcp.WithString("access", mcp.Enum("read", "edit", "full"), mcp.Description("At most the worker's own, which is the default")),
			mcp.WithNumber("timeout_sec"),
			str("key", "A repeated key returns the first task and starts nothing"),
			mcp.WithObject("options", mcp.AdditionalProperties(map[string]any{"type": "string"}), mcp.Description("Strings for that kind of worker")),
		), directors, with(func(c call, d api.Delegation) (result, error) { return oneTask(s.o.Delegate(c.caller, d)) })},

		{define("get_tasks", "Tasks with their state, result and error, newest first. Without arguments: all that is unfinished or unread, and the latest of the rest. Ask for one id to read a long result whole.", true,
			ids, mcp.WithString("state", mcp.Enum("queued", "running", "waiting", "needs_review", "done", "cancelled")), cursor,
		), everyone, with(s.getTasks)},

		{define("wait", "Block until a task ends or needs help, and return the tasks. Prefer ending your turn. Without ids: any that is unfinished or unread.", true,
			ids, mcp.WithBoolean("all", mcp.Description("Wait for every one, not just the first")),
			mcp.WithNumber("timeout_sec", mcp.Description("Default 120, at most 240")),
		), monitors, with(s.wait)},

		{define("get_log", "What a worker said and did, from the start. Task 0 is the master.", true,
			taskID, mcp.WithInteger("tail", mcp.Description("Only this many last lines")), cursor,
		), monitors, with(s.getLog)},

		{define("get_diff", "The changes that a worktree task made, which accept would merge.", true,
			taskID, mcp.WithInteger("tail", mcp.Description("Only this many last lines")), cursor,
		), monitors, with(s.getDiff)},

		{define("read_board", "The team's bulletin board: notes, progress, instructions, cautions and changed files. Without arguments: what is new for you.", true,
			str("cursor", "Messages after this one; 0 is the beginning"), mcp.WithInteger("task_id", mcp.Description("Only messages from or to this task")),
		), everyone, with(s.readBoard)},

		{define("post", "Write on the bulletin board.", false,
			mcp.WithString("text", mcp.Required(), mcp.Description("At most 8000 bytes")),
			str("to", "A task's id, or master; default: everyone"),
			mcp.WithString("kind", mcp.Enum(api.PostableKinds...), mcp.Description("Default note. A caution also reaches every later worker. A task is not done until it has read its instructions, which workers cannot post")),
		), posters, with(func(c call, p api.Post) (result, error) {
			posted, err := s.o.Post(c.caller, p)
			return objectOf(posted), err
		})},

		{define("ask_master", "Ask the master something that you cannot go on without, and wait for the answer. If it returns unanswered or times out, call it again.", false,
			mcp.WithString("text", mcp.Required()),
		), []api.Role{api.Worker}, with(s.ask)},

		{define("reply", "Answer a waiting task, correct a running agent (it is interrupted and resumed), or continue an ended task in the same conversation and workspace.", false,
			taskID, mcp.WithString("text", mcp.Required()),
			mcp.WithInteger("question_id", mcp.Description("The waiting task's; the reply is refused if that question is no longer open")),
		), directors, with(func(c call, a struct {
			taskArgument
			Text       string `json:"text"`
			QuestionID api.ID `json:"question_id"`
		}) (result, error) {
			return oneTask(s.o.Reply(c.caller, int64(a.TaskID), api.Reply{Text: a.Text, QuestionID: int64(a.QuestionID)}))
		})},

		{define("cancel", "Stop a task and all its processes, or dismiss one that needs review. Its queued dependants are cancelled too.", false, taskID),
			directors, with(s.cancel)},

		{define("retry", "Run an ended task again from the start.", false, taskID, str("worker", "Another worker to use")),
			directors, with(func(c call, a struct {
				taskArgument
				api.Retry
			}) (result, error) {
				return oneTask(s.o.Retry(c.caller, int64(a.TaskID), a.Retry))
			})},

		{define("accept", "Take a task's work: merge its worktree into the project (all or nothing), close a master ticket, or override needs_review.", false,
			taskID, str("changes_hash", "From get_diff's first page; other changes are refused"),
			mcp.WithInteger("attempt", mcp.Description("The task's attempts as you read it; a later run is refused")),
		), directors, with(s.accept)},
	}
}

func define(name, description string, readOnly bool, arguments ...mcp.ToolOption) mcp.Tool {
	t := mcp.NewTool(name, append(arguments, mcp.WithDescription(description))...)
	t.Annotations = mcp.ToolAnnotation{ReadOnlyHint: &readOnly}
	return t
}

func str(name, description string) mcp.ToolOption {
	return mcp.WithString(name, mcp.Description(description))
}

type taskArgument struct {
	TaskID api.ID `json:"task_id"`
}

type acceptArguments struct {
	taskArgument
	ChangesHash string `json:"changes_hash"`
	Attempt     api.ID `json:"attempt"`
}

func (s *Server) accept(c call, a acceptArguments) (result, error) {
	seen := api.Acceptance{ChangesHash: a.ChangesHash}
	if a.Attempt != 0 { // models fill an argument that they do not need with 0
		seen.Attempt = new(int(a.Attempt))
	}
	return oneTask(s.o.Accept(c.caller, int64(a.TaskID), seen))
}

func (s *Server) cancel(c call, a taskArgument) (result, error) {
	tasks, err := s.o.Cancel(c.ctx, c.caller, api.Cancellation{IDs: []int64{int64(a.TaskID)}})
	if err != nil {
		return nil, err
	}
	return oneTask(tasks[0], nil)
}

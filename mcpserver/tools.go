package mcpserver

import (
	"strconv"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
)

var (
	directors = []api.Role{api.Operator, api.Master}
	monitors  = []api.Role{api.Operator, api.Master, api.Observer}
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

		{define("get_log", "What a worker said and did, from the start.", true,
			taskID, mcp.WithInteger("tail", mcp.Description("Only this many last lines")), cursor,
		), monitors, with(s.getLog)},

		{define("cancel", "Stop a task and all its processes, or dismiss one that needs review.", false, taskID),
			directors, with(s.cancel)},

		{define("retry", "Run an ended task again from the start.", false, taskID, str("worker", "Another worker to use")),
			directors, with(func(c call, a struct {
				taskArgument
				api.Retry
			}) (result, error) {
				return oneTask(s.o.Retry(c.caller, int64(a.TaskID), a.Retry))
			})},

		{define("accept", "Take a task's work as it is: one that needs review becomes done.", false, taskID),
			directors, with(func(c call, a taskArgument) (result, error) { return oneTask(s.o.Accept(c.caller, int64(a.TaskID))) })},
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

// number is an integer as models write one: 7, 7.0 or "7".
type number int64

func (n *number) UnmarshalJSON(data []byte) error {
	parsed, err := strconv.ParseInt(strings.TrimSuffix(strings.Trim(string(data), `"#`), ".0"), 10, 64)
	if err != nil && string(data) != "null" {
		return api.Errorf(api.Invalid, "%.40s is not an integer: task ids are small integers, which get_tasks lists", data)
	}
	*n = number(parsed)
	return nil
}

func integers(numbers []number) []int64 {
	ids := make([]int64, len(numbers))
	for i, n := range numbers {
		ids[i] = int64(n)
	}
	return ids
}

type taskArgument struct {
	TaskID number `json:"task_id"`
}

func (s *Server) cancel(c call, a taskArgument) (result, error) {
	tasks, err := s.o.Cancel(c.ctx, c.caller, api.Cancellation{IDs: []int64{int64(a.TaskID)}})
	if err != nil {
		return nil, err
	}
	return oneTask(tasks[0], nil)
}

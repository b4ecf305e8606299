package mcpserver

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/mark3labs/mcp-go/mcp"

	"oyakata/internal/api"
	"oyakata/internal/api/schema"
)

// The roles to which a tool may be listed.
var (
	directors = []api.Role{api.Operator, api.Master}
	monitors  = []api.Role{api.Operator, api.Master, api.Observer}
	posters   = []api.Role{api.Operator, api.Master, api.Worker}
	everyone  = []api.Role{api.Operator, api.Master, api.Observer, api.Worker}
)

// The values of a tool's read-only hint.
const (
	reads  = true
	writes = false
)

// tool is one MCP tool, and the roles to which it is listed. The orchestrator decides who may use it.
type tool struct {
	mcp.Tool
	roles []api.Role
	run   func(call) (result, error)
}

func (s *Server) tools() []tool {
	return []tool{
		newTool("delegate", writes, directors, s.delegate,
			"Start a background task on a worker. Returns at once with the task; its result comes later."),
		newTool("get_tasks", reads, everyone, s.getTasks,
			"Tasks, newest first. Without arguments: the news, in brief, and a line for each that is unfinished or recent. With ids: every field, the prompt, and for one id the whole result."),
		newTool("wait", reads, monitors, s.wait,
			"Block until a task ends or needs help, and return the tasks. Prefer ending your turn. Without ids: any that is unfinished or unread."),
		newTool("get_log", reads, monitors, s.getLog,
			"What a worker said and did, from the start. Task 0 is the master."),
		newTool("get_diff", reads, everyone, s.getDiff,
			"The list of files that a task has changed, then its patch, without lock files and binaries. A worker may read those of the tasks before its own."),
		newTool("read_board", reads, everyone, s.readBoard,
			"The team's bulletin board: notes, progress, instructions, cautions and changed files. Without arguments: what is new for you."),
		newTool("post", writes, posters, s.post,
			"Write on the bulletin board."),
		newTool("ask_master", writes, []api.Role{api.Worker}, s.ask,
			"Ask the master something that you cannot go on without, and wait for the answer. If it returns unanswered or times out, call it again."),
		newTool("reply", writes, directors, s.reply,
			"Answer a waiting task, correct a running agent (it is interrupted and resumed), or continue an ended task in the same conversation and workspace."),
		newTool("cancel", writes, directors, s.cancel,
			"Stop a task and all its processes, or reject one that has ended, whose changes then do not land. Dependants that need it are cancelled too."),
		newTool("retry", writes, directors, s.retry,
			"Run an ended task again from the start."),
		newTool("accept", writes, directors, s.accept,
			"Take a task's work: merge its pending changes into the project (all or nothing, checked again if the project has changed), close a master ticket, or override needs_review."),
		newTool("undo", writes, directors, s.undo,
			"Take a task's landed changes out of the project again, keeping later edits. accept brings them back."),
	}
}

// newTool returns a tool whose arguments, and so whose schema, are the fields of A.
func newTool[A any](name string, readOnly bool, roles []api.Role, run func(call, A) (result, error), description string) tool {
	definition := mcp.NewToolWithRawSchema(name, description, json.RawMessage(encode(schema.Of(reflect.TypeFor[A](), nil))))
	definition.Annotations = mcp.ToolAnnotation{ReadOnlyHint: &readOnly}
	return tool{definition, roles, func(c call) (result, error) {
		var arguments A
		if err := decodeArguments(c.request, &arguments); err != nil {
			return nil, err
		}
		return run(c, arguments)
	}}
}

// decodeArguments reads a call's arguments into the struct that v points to. It ignores
// wait_for_previous, which Gemini CLI adds to every tool.
func decodeArguments(request mcp.CallToolRequest, v any) error {
	const ignored = "wait_for_previous"
	data := []byte(encode(request.GetRawArguments()))
	var members map[string]json.RawMessage
	if bytes.Contains(data, []byte(ignored)) && json.Unmarshal(data, &members) == nil {
		delete(members, ignored)
		data = []byte(encode(members))
	}
	return api.Decode(data, v)
}

package mcpserver

import "oyakata/internal/api"

func (s *Server) delegate(c call, d api.Delegation) (result, error) {
	return oneTask(s.o.Delegate(c.caller, d))
}

type taskArgument struct {
	TaskID api.ID `json:"task_id"`
}

type replyArguments struct {
	taskArgument
	Text       string `json:"text"`
	QuestionID api.ID `json:"question_id,omitempty" jsonschema:"The waiting task's; the reply is refused if that question is no longer open"`
}

func (s *Server) reply(c call, a replyArguments) (result, error) {
	return oneTask(s.o.Reply(c.caller, int64(a.TaskID), api.Reply{Text: a.Text, QuestionID: int64(a.QuestionID)}))
}

type retryArguments struct {
	taskArgument
	api.Retry
}

func (s *Server) retry(c call, a retryArguments) (result, error) {
	return oneTask(s.o.Retry(c.caller, int64(a.TaskID), a.Retry))
}

type acceptArguments struct {
	taskArgument
	ChangesHash string `json:"changes_hash,omitempty" jsonschema:"From get_diff's first page; other changes are refused"`
	Attempt     api.ID `json:"attempt,omitempty" jsonschema:"The task's attempts as you read it; a later run is refused"`
}

func (s *Server) accept(c call, a acceptArguments) (result, error) {
	seen := api.Acceptance{ChangesHash: a.ChangesHash}
	if a.Attempt != 0 { // models fill an argument that they do not need with 0
		seen.Attempt = new(int(a.Attempt))
	}
	return oneTask(s.o.Accept(c.caller, int64(a.TaskID), seen))
}

func (s *Server) undo(c call, a taskArgument) (result, error) {
	return oneTask(s.o.Undo(c.caller, int64(a.TaskID)))
}

func (s *Server) cancel(c call, a taskArgument) (result, error) {
	tasks, err := s.o.Cancel(c.ctx, c.caller, api.Cancellation{IDs: []int64{int64(a.TaskID)}})
	if err != nil {
		return nil, err
	}
	return oneTask(tasks[0], nil)
}

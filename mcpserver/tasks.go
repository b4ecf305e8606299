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
	Worker     string `json:"worker,omitempty" jsonschema:"Another worker, to go on from the work so far"`
}

func (s *Server) reply(c call, a replyArguments) (result, error) {
	return oneTask(s.o.Reply(c.caller, int64(a.TaskID), api.Reply{Text: a.Text, Worker: a.Worker, QuestionID: int64(a.QuestionID)}))
}

type retryArguments struct {
	taskArgument
	Worker string `json:"worker,omitempty" jsonschema:"Another worker to use"`
}

func (s *Server) retry(c call, a retryArguments) (result, error) {
	return oneTask(s.o.Retry(c.caller, int64(a.TaskID), api.Retry{Worker: a.Worker}))
}

type acceptArguments struct {
	taskArgument
	ChangesHash string `json:"changes_hash,omitempty" jsonschema:"From get_diff's first page; other changes are refused"`
	Attempt     api.ID `json:"attempt,omitempty" jsonschema:"The task's attempts as you read it; a later run is refused"`
	api.Committing
}

func (s *Server) accept(c call, a acceptArguments) (result, error) {
	seen := api.Acceptance{ChangesHash: a.ChangesHash, Committing: a.Committing}
	if a.Attempt != 0 { // models fill an argument that they do not need with 0
		seen.Attempt = new(int(a.Attempt))
	}
	defer c.showProgress("landing")()
	t, finished, err := s.o.AcceptWithin(c.ctx, maxWait, c.caller, int64(a.TaskID), seen)
	r, err := oneTask(shortened([]api.Task{t}, minShown)[0], err) // the caller has read the result
	switch {
	case err != nil:
	case !finished:
		r["note"] = "It has not landed yet, and the accept goes on. End your turn: the board will tell you how it ends."
	case t.Changes != nil && len(t.Changes.Includes) > 0:
		r["note"] = "It was built on the tasks in changes.includes, whose changes have landed with it."
	}
	return r, err
}

func (s *Server) undo(c call, a taskArgument) (result, error) {
	return oneTask(s.o.Undo(c.caller, int64(a.TaskID)))
}

func (s *Server) cancel(c call, a taskArgument) (result, error) {
	ended, err := s.o.CancelOrReject(c.ctx, c.caller, int64(a.TaskID))
	if err != nil {
		return nil, err
	}
	r, err := oneTask(ended.Tasks[0], nil)
	var dependants []int64
	for _, t := range ended.Dependants[:min(len(ended.Dependants), idsInCursor)] {
		dependants = append(dependants, t.ID)
	}
	if dependants != nil {
		r["cancelled_dependants"] = dependants
	}
	return r, err
}

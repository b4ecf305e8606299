package mcpserver

import "oyakata/internal/api"

type boardArguments struct {
	Cursor boardCursor `json:"cursor,omitempty" jsonschema:"Messages after this one; 0 is the beginning"`
	TaskID api.ID      `json:"task_id,omitempty" jsonschema:"Only messages from or to this task"`
}

// boardCursor is a message's id. A model may send it as a string or as a number.
type boardCursor string

func (c *boardCursor) UnmarshalJSON(data []byte) error {
	var id api.ID
	if err := id.UnmarshalJSON(data); err != nil && string(data) != `""` {
		return api.Errorf(api.Invalid, "%.40s is not a cursor of the board: pass the one from the last result, or none", data)
	}
	if id != 0 || string(data) == "0" || string(data) == `"0"` {
		*c = boardCursor(encode(id))
	}
	return nil
}

func (s *Server) readBoard(c call, a boardArguments) (result, error) {
	page, err := s.o.ReadBoard(c.caller, api.BoardQuery{Cursor: string(a.Cursor), TaskID: int64(a.TaskID), Size: maxContent})
	return objectOf(page), err
}

func (s *Server) post(c call, p api.Post) (result, error) {
	posted, err := s.o.Post(c.caller, p)
	return objectOf(posted), err
}

func (s *Server) ask(c call, a api.Text) (result, error) {
	defer c.showProgress("waiting for the master's answer")()
	answer, err := s.o.Ask(c.ctx, c.caller, api.Question{Text: a.Text, TimeoutSec: maxWait.Seconds()})
	if len(answer.Question) > minShown {
		answer.Question = "(the question that you had asked before)"
	}
	r := objectOf(answer)
	if !answer.Answered {
		r["note"] = "No answer yet. Call ask_master again to go on waiting; the question stays open."
	}
	return r, err
}

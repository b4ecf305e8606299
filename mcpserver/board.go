package mcpserver

import "oyakata/internal/api"

type boardArguments struct {
	Cursor cursor `json:"cursor"`
	TaskID api.ID `json:"task_id"`
}

// cursor takes a number too, since the board's look like one.
type cursor string

func (c *cursor) UnmarshalJSON(data []byte) error {
	var id api.ID
	if err := id.UnmarshalJSON(data); err != nil && string(data) != `""` {
		return api.Errorf(api.Invalid, "%.40s is not a cursor of the board: pass the one from the last result, or none", data)
	}
	if id != 0 || string(data) == "0" || string(data) == `"0"` {
		*c = cursor(encode(id))
	}
	return nil
}

func (s *Server) readBoard(c call, a boardArguments) (result, error) {
	page, err := s.o.ReadBoard(c.caller, api.BoardQuery{Cursor: string(a.Cursor), TaskID: int64(a.TaskID), Size: room})
	return objectOf(page), err
}

func (s *Server) ask(c call, a api.Text) (result, error) {
	defer c.showProgress("waiting for the master's answer")()
	answer, err := s.o.Ask(c.ctx, c.caller, api.Question{Text: a.Text, TimeoutSec: maxWait.Seconds()})
	if len(answer.Question) > leastShown {
		answer.Question = "(the question that you had asked before)"
	}
	r := objectOf(answer)
	if !answer.Answered {
		r["note"] = "No answer yet. Call ask_master again to go on waiting; the question stays open."
	}
	return r, err
}
